/* Building the native libraries that tests profile. */
#pragma once

#include "support/gather.h"

#define SHAPES_SOURCE "tests/targets/native/shapes.c"
#define ODD_RULES_SOURCE "tests/targets/native/odd_rules.s"

/* Runs a tool, which must succeed, and returns its output. */
const char *must_run(const char *const *argv);

/* Compiles one source into a shared library in the scratch directory. */
#define build_library(name, source, ...)                                                                     \
    (must_run(WORDS("cc", "-shared", "-fPIC", "-O2", "-D_GNU_SOURCE", "-Wl,--build-id", "-o", scratch(name), \
                    source, ##__VA_ARGS__)),                                                                 \
     scratch(name))

/* tests/targets/native/shapes.c, with DWARF. */
const char *build_shapes(void);

/* The same, but each call lasts a second or so: a single look finds the thread inside. */
const char *build_lingering_shapes(void);
#define LINGER "-DTURNS(usually)=2000000000"

/* Starts Python calling a function of a library again and again. */
struct child *start_calling(const char *library, const char *function);

/* Folded output of `record --native` with further options: at least so many samples, late stops apart. */
const char *record_native_with(const struct child *target, int rate, long samples,
                               const char *const *options);
#define record_native_at(target, rate, samples, ...)                                                         \
    record_native_with(target, rate, samples, WORDS(__VA_ARGS__))
const char *record_native(const struct child *target); /* a short one */

/* At least this percentage of the samples match the regular expression. */
void expect_share(const char *folded, const char *pattern, int percent);

/* The number of the first line of a file that holds `text`. */
int line_with(const char *path, const char *text);
