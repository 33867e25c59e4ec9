/* Profiles of known content, and the programs that read our formats. */
#pragma once

#include "formats/formats.h"
#include "support/run.h"

/* 0.2 s at 100 Hz of three threads in two processes, with every kind of frame and state. */
struct profile *example_profile(void);

/* Its running samples. */
#define EXAMPLE_FOLDED                                                                                       \
    "main (app.py:5);[jit compile];work (app.py:12) 2\n"                                                     \
    "main (app.py:5);dot (libblas.so) 4\n"                                                                   \
    "main (app.py:5);work (app.py:12) 10\n"                                                                  \
    "main (app.py:5);work (app.py:12);[gc] 3\n"                                                              \
    "main (app.py:5);work (app.py:12);work (app.py:12) 7\n"                                                  \
    "main (app.py:5);work (app.py:13);kernel_[j];helper_[i] 5\n"

/* One stack, sampled once, of a frame for each name, in a file of that name too. */
struct profile *profile_of_names(const char *const *names);

/* Writes a scratch file in the format that `name` implies, frees the profile, and returns the path. */
const char *save(struct profile *profile, const char *name);

/* Of a recording, which may be unfinished. */
struct run_facts facts_of(const char *path);

/* The standard output of a run that must succeed. */
const char *output_of(struct outcome outcome);
#define report(...) output_of(pyframetop("report", __VA_ARGS__))

/* Exit status 2, and this in the message. */
void expect_refusal(struct outcome outcome, const char *part);

void expect_text(const char *text, const char *expected);

/* A program that tools/find-consumers lists. Without it the test is skipped, or in CI fails. */
const char *consumer(const char *name);

/* Lets the machine's own shell run this, with the program under test as $P and the scratch directory as the
 * working one. */
struct outcome in_shell(const char *script);
