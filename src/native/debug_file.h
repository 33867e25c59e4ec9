/* Finds the separate debug file of a binary, and makes sure that it is the right one. */
#pragma once

#include "base/confined.h"
#include "native/names.h"

/* Where to look, in this order. The first two may be NULL. */
struct debug_search {
    struct confined *target; /* the file system that the target sees */
    struct confined *own;    /* ours, by build id only: a container's debug files are often outside it */
    bool debuginfod;         /* ask the servers in DEBUGINFOD_URLS; needs debug_file_load_client */
};

/* Fails if there is no server to ask, or nothing to ask it with. */
bool debug_file_load_client(GError **error);

/* Sets `debug` and `supplement`, where they exist. `path` is the target's name for `main`. */
void debug_file_find(struct elf_files *files, const char *path, const struct debug_search *search);

/* Maps the file, and closes `fd`, which may be -1. */
Elf *debug_file_map(int fd);
