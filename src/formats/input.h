/* A file being read, with gzip undone as it goes and within limits. */
#pragma once

#include <zlib.h>

#include "base/cursor.h"
#include "base/error.h"

struct input {
    struct cursor bytes; /* read and not yet taken */
    bool ended;          /* `bytes` is all that is left */
    bool cut_short;      /* it ended in the middle of a gzip member */
    gzFile file;
    GByteArray *buffer;
    uint64_t expanded;
};

/* Close it even after a failure. The first takes `fd`; in the second "-" is standard input. */
bool input_open(struct input *input, int fd, GError **error);
bool input_open_path(struct input *input, const char *path, GError **error);
void input_close(struct input *input);

/* Puts "cannot read PATH: " before the message. */
void input_name_error(const char *path, GError **error);

/* Reads until `bytes` has `size` bytes or the file ends. Pointers into the old `bytes` become invalid. */
bool input_fill(struct input *input, size_t size, GError **error);
