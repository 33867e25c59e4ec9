/* numba names its functions in the manner of C++. This turns them back into Python's names. */
#pragma once

#include <stdbool.h>

bool numba_made(const char *symbol);

/* Whether it is the function that converts the arguments of another, for a caller in Python or C. */
bool numba_is_wrapper(const char *symbol);

/* From "pkg::mod::kernel" to "pkg.mod.kernel"; `__main__` is left out. The name may still be mangled, or
 * NULL. */
char *numba_python_name(const char *name);
