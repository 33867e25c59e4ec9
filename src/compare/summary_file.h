/* A summary as a snapshot file. docs/formats.md has the format. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "compare/summary.h"

#define SNAPSHOT_FORMAT "pyframetop snapshot"

enum {
    SNAPSHOT_VERSION = 1,
    MAX_SNAPSHOT_BYTES = 64 << 20,
};

/* The members of a function, and of a run. */
extern const char *const times_members[CLOCKS][EXTENTS];
extern const char *const time_members[CLOCKS], *const samples_members[CLOCKS];

/* Leaves out the functions and paths that are too small to compare. */
void summary_write(const struct summary *summary, FILE *out);

struct summary *summary_parse(const char *text, size_t size, GError **error);

/* A snapshot, or anything that load_path() reads, as one run. "-" is standard input. `cut_short` is set for
 * a recording that was. The error names the file. */
struct summary *summary_load(const char *path, bool *cut_short, GError **error);
