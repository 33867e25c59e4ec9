/* The DWARF expressions of call frame information. libdw parses them, but evaluates them only while it
 * drives a whole unwind itself. */
#pragma once

#include <elfutils/libdw.h>

#include "native/snapshot.h"

struct expression_context {
    const struct register_set *registers;
    const struct snapshot *stack;
    uint64_t cfa;
};

/* What the expression computes. */
bool expression_value(const Dwarf_Op *ops, size_t count, const struct expression_context *context,
                      uint64_t *value);

/* What is in the place that it describes. */
bool expression_content(const Dwarf_Op *ops, size_t count, const struct expression_context *context,
                        uint64_t *value);
