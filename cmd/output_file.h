/* Writing a file without ever leaving a worse one in its place. */
#pragma once

#include "base/error.h"

/* Finds out now whether `path` can be written. Standard output ("-"), a device or a pipe is opened into
 * `stream`, to be written to as it is; for an ordinary file `stream` becomes -1. */
bool output_file_probe(const char *path, int *stream, GError **error);

/* An ordinary file in the making, under a hidden name beside the one it will take. */
struct draft {
    int fd;
    char *hidden, *path;
};

#define NO_DRAFT ((struct draft){.fd = -1})

bool draft_begin(struct draft *draft, const char *path, GError **error);

/* Gives it its name, replacing any file there. `fd` stays open. */
bool draft_publish(struct draft *draft, GError **error);

/* Publishes it again if it has been deleted since, and nothing has taken its place. */
bool draft_restore(const struct draft *draft, GError **error);

/* Closes it, and deletes it unless it was published. */
void draft_end(struct draft *draft);

/* A file with no name, to append to and read back: in TMPDIR or, where that cannot be written, as in many
 * containers, in memory. */
int output_file_nameless(void);

/* "cannot write PATH: CAUSE" with the remedy for errno `cause`. Returns false. */
bool output_file_failed(const char *path, int cause, GError **error);
