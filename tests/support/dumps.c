#include "support/dumps.h"

enum {
    TRIES = 1000,
    INTERVAL = 10000, /* microseconds */
};

json_t *process_in(struct outcome dump)
{
    cr_assert_eq(dump.status, 0, "%s", dump.err);
    return json_array_get(json_object_get(parse_json(dump.out), "processes"), 0);
}

static json_t *item_named(const json_t *array, const char *name)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!g_strcmp0(string_member(json_array_get(array, i), "name"), name))
            return json_array_get(array, i);
    return NULL;
}

json_t *json_down(const json_t *value, const char *const *path)
{
    for (; *path; path++)
        value = json_is_array(value) ? item_named(value, *path) : json_object_get(value, *path);
    return (json_t *)value;
}

const char *json_shown(const json_t *value)
{
    return value ? keep(json_dumps(value, JSON_ENCODE_ANY)) : "nothing";
}

json_t *dump_until(const struct child *target, const char *text, const char *const *path)
{
    for (int tries = 0;; tries++, g_usleep(INTERVAL)) {
        json_t *process = dump_process(target);

        if (!g_strcmp0(json_string_value(json_down(process, path)), text))
            return process;
        cr_assert_lt(tries, TRIES, "never %s: %s", text, pyframetop("dump", "-p", target->pid_text).out);
    }
}

void expect_frames(const json_t *parked, const json_t *expected)
{
    const json_t *frames = at(parked, "frames");

    cr_assert_eq(json_array_size(frames), json_array_size(expected), "%s, not %s", json_shown(parked),
                 json_shown(expected));
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *name = string_member(frame, "name"), *dot = strrchr(name, '.');

        cr_expect_str_eq(format("%s:%ld", dot ? dot + 1 : name, number_member(frame, "line")),
                         json_string_value(json_array_get(expected, i)));
    }
}

const char *gcore(const struct child *target)
{
    const char *core = scratch("gcore");
    struct outcome outcome =
        run(WORDS("gdb", "-nx", "-batch", "-readnever", "-iex", "set debuginfod enabled off", "-iex",
                  "set auto-solib-add off", "-p", target->pid_text, "-ex", format("gcore %s", core)));

    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return core;
}
