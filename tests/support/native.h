/* Building the native libraries that tests profile. */
#pragma once

#include "support/pythons.h"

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

/* The folded output of a `record` at this rate, less the samples for which the machine kept the thread from
 * stopping. Those end in [unwind failed], and each shows in the summary as 20 ms of dropped ticks. No more
 * are taken out than the summary accounts for. */
const char *without_late_stops(struct outcome outcome, int rate);

/* Folded output of `record --native`, without_late_stops(). */
const char *record_native_at(const struct child *target, int rate, const char *seconds);
const char *record_native(const struct child *target); /* a short one */

/* At least this percentage of the samples match the regular expression. */
void expect_share(const char *folded, const char *pattern, int percent);

/* The number of the first line of a file that holds `text`. */
int line_with(const char *path, const char *text);
