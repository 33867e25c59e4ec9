/* What the tests of the ways to install have in common. */
#pragma once

#include "support/native.h"

/* Runs make, which must succeed, free of the make that runs the tests. */
#define make(...) must_run(WORDS("env", "-u", "MAKEFLAGS", "-u", "MAKELEVEL", "make", __VA_ARGS__))

/* `make install` or `make uninstall` of the build under test, with the prefix /usr. Returns DESTDIR. */
const char *stage(const char *goal);

/* The program records a command, far from the source tree, and converts the recording to a page. */
void expect_main_job(const char *program);
