/* Reading `dump --json`. */
#pragma once

#include "support/pythons.h"

#define TEST_PYTHONS_FROM_3_8(suite, test)                                                                   \
    static void test(const char *interpreter);                                                               \
    ON_PYTHON(suite, test, 3_8, "3.8")                                                                       \
    ON_PYTHON(suite, test, 3_9, "3.9") FROM_3_10(suite, test) static void test(const char *interpreter)

/* The process's entry, from a run that must have succeeded. */
json_t *process_in(struct outcome dump);
#define dump_json(...) process_in(pyframetop("dump", "--json", __VA_ARGS__))

/* Down through objects by key, and through arrays by the "name" of an item; NULL if there is no such path. */
json_t *json_down(const json_t *value, const char *const *path);
#define at(value, ...) json_down(value, WORDS(__VA_ARGS__))
#define text_at(value, ...) (json_string_value(at(value, __VA_ARGS__)) ?: "")

const char *json_shown(const json_t *value);

/* Dumps until that path has that text, since a target's threads settle a moment after it is ready. */
json_t *dump_until(const struct child *target, const char *text, const char *const *path);

/* Expects the Python frames of a task or greenlet to be a list of "function:line". */
void expect_frames(const json_t *parked, const json_t *expected);

/* The path of a core of it. */
const char *gcore(const struct child *target);
