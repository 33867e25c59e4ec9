/* Tests that run once for each interpreter of the matrix. */
#pragma once

#include <jansson.h>

#include "support/run.h"

/* clang-format off */
#define ON_PYTHON(suite, test, id, name) Test(suite, test##_##id) { test(python(name)); }

#define FROM_3_10(suite, test) \
    ON_PYTHON(suite, test, 3_10, "3.10") ON_PYTHON(suite, test, 3_11, "3.11") \
    ON_PYTHON(suite, test, 3_12, "3.12") ON_PYTHON(suite, test, 3_13, "3.13") \
    ON_PYTHON(suite, test, 3_13t, "3.13t") ON_PYTHON(suite, test, 3_14, "3.14") \
    ON_PYTHON(suite, test, 3_14t, "3.14t") ON_PYTHON(suite, test, 3_15, "3.15") \
    ON_PYTHON(suite, test, system, "system") ON_PYTHON(suite, test, debug, "debug")

/* Follow it with the body, which finds the program in `interpreter`. */
#define TEST_EVERY_PYTHON(suite, test) \
    static void test(const char *interpreter); \
    ON_PYTHON(suite, test, 2_7, "2.7") ON_PYTHON(suite, test, 3_6, "3.6") ON_PYTHON(suite, test, 3_7, "3.7") \
    ON_PYTHON(suite, test, 3_8, "3.8") ON_PYTHON(suite, test, 3_9, "3.9") FROM_3_10(suite, test) \
    static void test(const char *interpreter)

#define TEST_PYTHONS_FROM_3_10(suite, test) \
    static void test(const char *interpreter); \
    FROM_3_10(suite, test) \
    static void test(const char *interpreter)
/* clang-format on */

/* A command's code, of five lines, that stays in spin() until it has been sampled, or else for three seconds.
 * The kernel counts each stop as a voluntary context switch. */
#define SPIN                                                                                                 \
    "import resource, time\n"                                                                                \
    "def spin():\n"                                                                                          \
    " enough, end = resource.getrusage(0).ru_nvcsw + 30, time.time() + 3\n"                                  \
    " while resource.getrusage(0).ru_nvcsw < enough and time.time() < end: pass\n"                           \
    "spin()\n"

/* What a Python expression prints as, with sys and sysconfig imported. */
const char *evaluate(const char *interpreter, const char *expression);
bool is_free_threaded(const char *interpreter);

json_t *parse_json(const char *text);
const char *string_member(const json_t *object, const char *key); /* NULL if it is not a string */
long number_member(const json_t *object, const char *key);

/* The process's entry in `dump --json`, and the thread of that name in it. */
json_t *dump_process(const struct child *target);
json_t *thread_named(const json_t *process, const char *name);

/* The command line that prints the folded stacks of a running target, with further options. */
const char *const *record_command(const struct child *target, const char *const *options);

/* Its output. Expects success. Only one sample is sure to be taken: for more, see gather.h. */
const char *record_with(const struct child *target, const char *const *options);
#define record_folded(target, ...) record_with(target, WORDS(__VA_ARGS__))
