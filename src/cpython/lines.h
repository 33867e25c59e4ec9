/* A code object's table of lines. */
#pragma once

#include <stddef.h>

#include "cpython/layout.h"

enum line_format {
    LINES_LNOTAB_UNSIGNED, /* 2.7 */
    LINES_LNOTAB,          /* 3.6 to 3.9 */
    LINES_RANGES,          /* 3.10 */
    LINES_LOCATIONS,       /* 3.11 and later */
};

struct line_table {
    enum line_format format;
    int first_line;
    const void *bytes;
    size_t size;
};

enum line_format line_format_of(const struct layout *layout);

/* What the interpreter gives as f_lineno when f_lasti is `lasti`; 0 for None. */
int line_at(const struct line_table *table, int lasti);
