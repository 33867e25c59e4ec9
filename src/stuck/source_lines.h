/* The lines of source that frames are at, from the files as the target sees them. */
#pragma once

#include "cpython/heap.h"

struct source_lines;

struct source_lines *source_lines_new(struct heap *heap, uint64_t interpreter);
void source_lines_free(struct source_lines *lines);

/* Printable, without its indentation, and valid until the next call. NULL for the standard library, and for a
 * file that cannot be read or may have changed since it was imported. */
const char *source_line(struct source_lines *lines, const char *path, int line);
