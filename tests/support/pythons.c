#include "support/pythons.h"

const char *evaluate(const char *interpreter, const char *expression)
{
    struct outcome outcome =
        run(WORDS(interpreter, "-c", format("import sys, sysconfig; print(%s)", expression)));

    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return g_strchomp(format("%s", outcome.out));
}

bool is_free_threaded(const char *interpreter)
{
    return !strcmp(evaluate(interpreter, "sysconfig.get_config_var('Py_GIL_DISABLED')"), "1");
}

json_t *parse_json(const char *text)
{
    json_error_t error;
    json_t *value = json_loads(text, 0, &error);

    cr_assert(value, "%s in: %.500s", error.text, text);
    return keep(value);
}

const char *string_member(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

long number_member(const json_t *object, const char *key)
{
    cr_assert(json_is_integer(json_object_get(object, key)), "%s is not a number", key);
    return json_integer_value(json_object_get(object, key));
}

json_t *dump_process(const struct child *target)
{
    struct outcome dump = pyframetop("dump", "--json", "-p", target->pid_text);

    cr_assert_eq(dump.status, 0, "%s", dump.err);
    return json_array_get(json_object_get(parse_json(dump.out), "processes"), 0);
}

json_t *thread_named(const json_t *process, const char *name)
{
    const json_t *threads = json_object_get(process, "threads");

    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!g_strcmp0(string_member(json_array_get(threads, i), "name"), name))
            return json_array_get(threads, i);
    cr_assert_fail("no thread is called %s in %s", name, json_dumps(process, 0));
    return NULL;
}

const char *const *record_command(const struct child *target, const char *const *options)
{
    return joined(WORDS(built("pyframetop"), "record", "-f", "folded", "-o", "-", "-p", target->pid_text),
                  options);
}

const char *record_with(const struct child *target, const char *const *options)
{
    struct outcome outcome = run(record_command(target, options));

    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return outcome.out;
}
