/* Running pyframetop and real interpreters from a test. Tests run in the root of the source tree. */
#pragma once

#include <criterion/criterion.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The helpers below keep what they return until the test ends, and end its processes then. */
void *keep(void *memory);
#define format(...) ((char *)keep(g_strdup_printf(__VA_ARGS__)))

/* The words of one list, and then those of another. */
const char *const *joined(const char *const *first, const char *const *second);

struct child {
    int pid;
    const char *pid_text;
    FILE *in, *out; /* pipes to its standard input and from its standard output */
    const char *err_path;
};

struct outcome {
    int status; /* as a shell gives it */
    const char *out, *err;
};

struct child *start(const char *const *argv);
/* As a shell starts a job. The kernel discards SIGTSTP in the tests' own process group, if that is orphaned.
 */
struct child *start_in_own_group(const char *const *argv);
const char *read_line(struct child *child); /* without the newline; fails the test at end of file */
void send_line(struct child *child, const char *line);
struct outcome finish(struct child *child); /* closes its input, reads its output, waits for it */
struct outcome run(const char *const *argv);

/* A program in the build directory under test. */
const char *built(const char *name);
#define start_pyframetop(...) start(WORDS(built("pyframetop"), __VA_ARGS__))
#define pyframetop(...) run(WORDS(built("pyframetop"), __VA_ARGS__))

/* pyframetop, which is killed if it takes more memory or CPU time. Under ASan it gets four times both. */
struct outcome run_capped(int megabytes, int seconds, const char *const *arguments);
#define capped(megabytes, seconds, ...) run_capped(megabytes, seconds, WORDS(__VA_ARGS__))

/* Skips the test, or in CI fails it, unless we are root. */
void need_root(void);

/* An interpreter that tools/find-pythons lists. Without it the test is skipped, or in CI fails. */
const char *python(const char *name);
const char *any_python(void);

/* Reads a line, and waits for the program to get past printing it: until each thread, of its descendants too,
 * is asleep or has run for some milliseconds more. */
const char *read_ready(struct child *child);

/* Waits until a pyframetop has found its target. */
void await_attached(const struct child *profiler);

/* Starts a program that prints a line once it is ready, and reads that with read_ready(). */
struct child *start_ready(const char *const *argv);
#define start_target(interpreter, script, ...)                                                               \
    start_ready(WORDS(interpreter, ("tests/targets/" script), ##__VA_ARGS__))

/* A path in a directory of the test's own. */
const char *scratch(const char *name);
const char *read_file(const char *path);
void write_file(const char *path, const char *content);

void expect_contains(const char *text, const char *part);

/* Of folded output: the samples whose stack matches a regular expression. "" matches all. */
long folded_count(const char *folded, const char *pattern);
void expect_none(const char *folded, const char *pattern);
