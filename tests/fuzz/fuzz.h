/* The harnesses of `make fuzz`. Each takes any bytes, and must return soon and free all that it took. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

typedef void harness(struct cursor input);

harness fuzz_line_tables, fuzz_debug_offsets, fuzz_frames, fuzz_values, fuzz_sources;
harness fuzz_perf_map, fuzz_jitdump, fuzz_jit_objects, fuzz_dwarf_lines;
harness fuzz_pprof, fuzz_folded, fuzz_snapshots, fuzz_budgets, fuzz_cores;

/* A directory that is removed at exit, and the one file in it, which each call writes anew. */
const char *scratch_directory(void);
const char *scratch_file(struct cursor content);

/* Aborts unless the text is UTF-8 that cannot act on a terminal. */
void require_harmless(const char *text, size_t size);
