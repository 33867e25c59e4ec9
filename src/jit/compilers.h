/* The functions in which a JIT generates code, as opposed to running it. */
#pragma once

#include <stdbool.h>

/* `extra` has the user's own patterns, ends in NULL and may be NULL. `place` is a source file or library. */
bool compilers_include(char *const *extra, const char *place, const char *function);

/* Whether a library, other than the interpreter, can hold any. */
bool compilers_may_be_in(char *const *extra, const char *library);
