/* --locals, against repr(). */
#include "support/dumps.h"

static const json_t *variables_of(const json_t *process, const char *thread, const char *function)
{
    return at(process, "threads", thread, "frames", function, "locals");
}

TEST_EVERY_PYTHON(locals, read_as_repr_does_but_bounded_and_masked)
{
    static const char *const others[][2] = {
        {"loop", "[[...]]"},
        {"long_list", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... 990 more]"},
        {"long_text", "xxx'... (length 100000)"},
        {"huge", "<int of 1001 bits>"},
        {"deep", "[[[[...]]]]"},
        {"account", "owner='ann'"},
        {"account", "me=Account(...)"},
        {"emptied", "<Account>"},
        {"point", "Point(token=<masked>, x=1.5)"},
        {"login", "Login(user='ann', password=<masked>)"},
        {"settings", "{'db': {'PASSWORD': <masked>}}"},
        {"url", "'postgres://ann:<masked>@db/x?secret=<masked>&a=1'"},
        {"opaque", "iterator>"},
        {"kind", "<class Account>"},
    };
    struct child *target = start(WORDS(interpreter, "tests/targets/values.py"));
    json_t *expected = parse_json(read_ready(target)), *value;
    const char *name;

    dump_until(target, "read", WORDS("threads", "MainThread", "syscall", "name"));

    const json_t *process = dump_json("-l", "-p", target->pid_text);
    const json_t *plain = variables_of(process, "MainThread", "as_repr"),
                 *bounded = variables_of(process, "MainThread", "bounded");
    cr_assert_eq(json_object_size(expected), 18);
    cr_expect_eq(json_array_size(plain), 20, "%s", json_shown(plain));
    json_object_foreach(expected, name, value)
    {
        cr_expect_str_eq(text_at(plain, name, "value"), json_string_value(value), "%s is %s", name,
                         text_at(plain, name, "value"));
        cr_expect_eq(json_is_true(at(plain, name, "argument")),
                     g_strv_contains(WORDS("count", "ratio", "rest", "options"), name));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        expect_contains(text_at(bounded, others[i][0], "value"), others[i][1]);
    expect_contains(text_at(process, "threads", "MainThread", "exception"), "KeyError('missing', 2)");
    cr_expect_null(strstr(json_shown(process), "hunter2"));
    expect_contains(pyframetop("dump", "-l", "--show-secrets", "-p", target->pid_text).out,
                    "\n        accessToken = 'hunter2'\n");
}

/* No narrow build is packaged. A wide one gets a narrow one's symbol, and the target narrows its strings. */
Test(locals, of_a_narrow_python_2_are_utf16)
{
    const char *interpreter = python("2.7"), *library = scratch("libpython2.7.so.1.0");
    const char *original = format("%s/lib/libpython2.7.so.1.0", evaluate(interpreter, "sys.prefix"));

    if (!g_file_test(original, G_FILE_TEST_EXISTS) && !g_getenv("CI"))
        cr_skip_test("this Python 2.7 has no shared library");
    cr_assert_eq(
        run(WORDS("objcopy", "--add-symbol", "PyUnicodeUCS2_FromUnicode=.text:0", original, library)).status,
        0);

    struct child *target =
        start_ready(WORDS("env", format("LD_PRELOAD=%s", library), interpreter, "tests/targets/narrow.py"));
    const json_t *variables = variables_of(dump_json("-l", "-p", target->pid_text), "线😀", "hold");
    cr_expect_str_eq(text_at(variables, "text", "value"), "u'naïve 线😀'");
    cr_expect_str_eq(text_at(variables, "lone", "value"), "u'\\ud83dx\\ude00\\ud83d'");
}

/* Whatever is shown of `same` must be of one step. */
static bool is_shown_whole(const json_t *process)
{
    const char *same = text_at(variables_of(process, "restless", "restless"), "same", "value");
    long step = *same == '[' ? strtol(same + 1, NULL, 10) : 0;

    if (step)
        cr_expect_str_eq(same, format("[%ld, '%ld', (%ld, %ld)]", step, step, step, step));
    else
        cr_expect(!*same || !strcmp(same, "<changing>"), "%s", same);
    return step;
}

static void of_a_running_thread_are_never_torn(const char *interpreter)
{
    struct child *target = start_target(interpreter, "values.py", "restless");
    int shown = 0;

    for (int i = 0; i < 10 || (shown < 3 && i < 100); i++) {
        shown += is_shown_whole(dump_json("-l", "-p", target->pid_text));
        is_shown_whole(dump_json("-l", "--nonblocking", "-p", target->pid_text));
    }
    cr_expect_geq(shown, 3);
}

/* clang-format off */
ON_PYTHON(locals, of_a_running_thread_are_never_torn, 3_9, "3.9")
ON_PYTHON(locals, of_a_running_thread_are_never_torn, 3_13, "3.13")
ON_PYTHON(locals, of_a_running_thread_are_never_torn, 3_14t, "3.14t")
/* clang-format on */
