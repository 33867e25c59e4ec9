/* Finding CPython's variables by their content, in a file that has no symbols for them. */
#pragma once

#include "cpython/runtime.h"

/* Sets `code_type` and `frame_type`. False if the binary does not define them. */
bool unnamed_find_types(struct runtime *runtime);

/* Sets `state`, by the layout or, if the release `publishes` its offsets, by those. */
bool unnamed_find_state(struct runtime *runtime, bool publishes);
