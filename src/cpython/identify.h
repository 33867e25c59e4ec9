/* From a file that holds CPython to a runtime that can be read. */
#pragma once

#include "cpython/runtime.h"

/* Fills in what follows `binary`. False without an error if the file's variables are bound to another
 * file's, as when an extension module brings a libpython into a program that has its own. */
bool identify_runtime(struct runtime *runtime, struct known_file *file, GError **error);

/* layout_from_dwarf(), of the interpreter's file or its debug file. */
bool identify_described_layout(const struct runtime *runtime, struct layout *layout,
                               struct layout *published);
