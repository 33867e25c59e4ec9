/* Building the native libraries that tests profile. */
#pragma once

#include "support/run.h"

#define SHAPES_SOURCE "tests/targets/native/shapes.c"

/* Runs a tool, which must succeed, and returns its output. */
const char *must_run(const char *const *argv);

/* Compiles one source into a shared library in the scratch directory. */
#define build_library(name, source, ...)                                                                     \
    (must_run(WORDS("cc", "-shared", "-fPIC", "-O2", "-Wl,--build-id", "-o", scratch(name), source,          \
                    ##__VA_ARGS__)),                                                                         \
     scratch(name))

/* The number of the first line of a file that holds `text`. */
int line_with(const char *path, const char *text);
