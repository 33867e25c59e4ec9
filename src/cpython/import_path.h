/* File names as they are imported: relative to the directory of sys.path that holds them. */
#pragma once

#include "cpython/runtime.h"

/* An interpreter's sys.path, from its first use until it is cleared. Start with {0}. */
struct import_path {
    uint64_t interpreter;
    char *directory; /* the working one */
    GPtrArray *prefixes;
};

void import_path_clear(struct import_path *path);

/* The part of `file` after the longest entry that it starts with, else all. */
char *import_path_shorten(struct import_path *path, const struct runtime *runtime, uint64_t interpreter,
                          const char *file);
