/* The source text around sampled lines, for the page and the live view. Files are read on a thread of their
 * own while sampling goes on, since their process may be gone by the time that the text is shown. */
#pragma once

#include "profile/profile.h"

enum {
    SOURCE_CONTEXT = 3, /* lines kept on each side of a sampled one */
    SOURCE_LINE_COLUMNS = 200,
    SOURCE_FILE_BYTES = 4 << 20,
    SOURCE_HELD_BYTES = 16 << 20,
};

struct sources;

/* Reads each file as the process whose sample names it would (base/confined.h). `pid`, the first process, is
 * held on to, so that its files can be read after its end too. */
struct sources *sources_of_processes(int pid);

/* Reads the files below `directory` whose paths end as the profile's do, and no other. */
struct sources *sources_in_directory(const char *directory, GError **error);

void sources_free(struct sources *sources);
typedef struct sources Sources;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* Starts to read what the profile's samples name. */
void sources_collect(struct sources *sources, const struct profile *profile);

/* Waits for the reading, but for only a few seconds: a file system may hang. */
void sources_wait(struct sources *sources);

/* A line's text, safe to print, or NULL. */
const char *sources_line(struct sources *sources, const char *path, int line);

/* Whether the file was modified after its process started, so that it may not be what ran. */
bool sources_changed(struct sources *sources, const char *path);
