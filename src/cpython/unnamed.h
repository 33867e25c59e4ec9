/* Finding CPython's variables by their content, in a file that has no symbols for them. */
#pragma once

#include "cpython/runtime.h"

/* Sets `code_type` and `frame_type`. False if the binary does not define them. */
bool unnamed_find_types(struct runtime *runtime);

/* Sets `state`, by the layout or, if the release `publishes` its offsets, by those. */
bool unnamed_find_state(struct runtime *runtime, bool publishes);

/* The address of a variable that starts with the word `first`, and has `second` at that offset; or 0. */
uint64_t unnamed_find_pair(const struct process *process, const struct binary *binary, uint64_t first,
                           size_t offset, uint64_t second);
