/* The line program of one DWARF unit, versions 2 to 5. libdw expands a whole program before it answers, even
 * for a file name: for the one huge unit of a link-time-optimized CPython that takes 100 MB and 0.1 s. This
 * runs through the program once, and keeps only places to resume from. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/cursor.h"

struct line_sections {
    struct cursor lines, strings, line_strings; /* .debug_line, .debug_str, .debug_line_str */
};

struct line_table;

/* Borrows the sections' bytes and `directory`, the unit's own or NULL. A damaged table knows less. */
struct line_table *line_table_new(const struct line_sections *sections, uint64_t offset,
                                  const char *directory);
void line_table_free(struct line_table *table);

/* NULL if there is no such file. Lives as long as the table. */
const char *line_table_path(struct line_table *table, uint64_t file);

bool line_table_find(const struct line_table *table, uint64_t address, uint64_t *file, int *line);
