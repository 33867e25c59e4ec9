/* File names as they are imported: relative to the directory of sys.path that holds them. */
#pragma once

#include "cpython/runtime.h"

/* The part of `file` after the longest entry of the interpreter's sys.path that it starts with, else all. */
char *import_path_shorten(const struct runtime *runtime, uint64_t interpreter, const char *file);
