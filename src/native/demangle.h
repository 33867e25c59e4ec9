/* From a symbol to the name that its author wrote. */
#pragma once

/* Demangles C++ and Rust (without parameters, ABI tags or hashes) and Cython, and drops what compilers and
 * linkers append, such as ".cold" or "@GLIBC_2.2.5". `module` is the name of the file, or NULL: it settles
 * what Cython's names leave open. Returns a new string. */
char *demangle(const char *symbol, const char *module);
