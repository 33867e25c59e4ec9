/* What each thread waits for, and which waits make a cycle. */
#include <fcntl.h>
#include <sys/stat.h>

#include "support/dumps.h"

static json_t *settled(const struct child *target, const char *a_waits_for, const char *b_waits_for)
{
    dump_until(target, a_waits_for, WORDS("threads", "a", "waits_for", "kind"));
    return dump_until(target, b_waits_for, WORDS("threads", "b", "waits_for", "kind"));
}

/* A thread may still be on its way from one wait to the last. */
static json_t *with_cycle(const struct child *target, const char *key, const char *a_waits_for,
                          const char *b_waits_for)
{
    json_t *process = settled(target, a_waits_for, b_waits_for);

    for (int tries = 0; tries < 200 && !json_array_size(at(process, key)); tries++)
        process = settled(target, a_waits_for, b_waits_for);
    cr_assert_eq(json_array_size(at(process, key)), 1, "%s", pyframetop("dump", "-p", target->pid_text).out);
    cr_expect_eq(json_array_size(json_array_get(at(process, key), 0)), 2);
    return process;
}

static json_t *expect_deadlock(const struct child *target, const char *a_waits_for, const char *b_waits_for)
{
    json_t *process = with_cycle(target, "deadlocks", a_waits_for, b_waits_for);

    cr_expect(
        json_equal(at(process, "threads", "a", "waits_for", "owner"), at(process, "threads", "b", "tid")));
    cr_expect(
        json_equal(at(process, "threads", "b", "waits_for", "owner"), at(process, "threads", "a", "tid")));
    return process;
}

static void expect_no_cycle(const json_t *process)
{
    cr_expect_str_eq(json_shown(at(process, "deadlocks")), "[]");
    cr_expect_str_eq(json_shown(at(process, "probable_deadlocks")), "[]");
}

TEST_EVERY_PYTHON(deadlocks, of_two_rlocks_come_first_on_one_screen)
{
    struct child *target = start_target(interpreter, "deadlocks.py", "rlocks");
    const json_t *process = expect_deadlock(target, "rlock", "rlock");

    cr_expect_str_eq(text_at(process, "threads", "a", "waits_for", "name"), "right");
    cr_expect_eq(json_array_size(at(process, "threads")), 23);
    for (int i = 0; i < 20; i++)
        if (strcmp(text_at(process, "threads", format("worker-%d", i), "waits_for", "kind"), "condition") !=
            0)
            dump_until(target, "condition", WORDS("threads", format("worker-%d", i), "waits_for", "kind"));

    const char *text = pyframetop("dump", "-p", target->pid_text).out;
    char **lines = keep(g_strsplit(text, "\n", 0));
    cr_expect_str_eq(lines[2], "Deadlock");
    cr_expect_lt(g_strv_length(lines), 45, "%s", text);
    expect_contains(text, "\"b\" waits for RLock left at 0x");
    expect_contains(text, "\n      | with yours:\n");
    expect_contains(text, "\n20 threads: waits on a Condition\n");
}

TEST_EVERY_PYTHON(deadlocks, of_plain_locks_are_only_probable)
{
    const json_t *process =
        with_cycle(start_target(interpreter, "deadlocks.py", "locks"), "probable_deadlocks", "lock", "lock");

    cr_expect_str_eq(json_shown(at(process, "deadlocks")), "[]");
    cr_expect(json_is_null(at(process, "threads", "a", "waits_for", "owner")));
    cr_expect_str_eq(json_shown(at(process, "threads", "a", "waits_for", "inside_with")),
                     format("[%s]", json_shown(at(process, "threads", "b", "tid"))));
    with_cycle(start_target(interpreter, "deadlocks.py", "wrapped"), "probable_deadlocks", "lock", "lock");
}

TEST_EVERY_PYTHON(deadlocks, go_through_logging_conditions_and_joins)
{
    const json_t *process =
        expect_deadlock(start_target(interpreter, "deadlocks.py", "logging"), "rlock", "rlock");

    cr_expect_str_eq(text_at(process, "threads", "a", "waits_for", "name"), "StreamHandler.lock");
    expect_deadlock(start_target(interpreter, "deadlocks.py", "join"), "join", "rlock");
}

TEST_EVERY_PYTHON(deadlocks, go_through_imports)
{
    expect_deadlock(start_target(interpreter, "deadlocks.py", "imports"), "import", "rlock");
}

TEST_EVERY_PYTHON(deadlocks, go_through_pthread_mutexes_and_the_gil)
{
    expect_deadlock(start_target(interpreter, "deadlocks.py", "mutexes"), "mutex", "mutex");
    if (!is_free_threaded(interpreter))
        expect_deadlock(start_target(interpreter, "deadlocks.py", "gil"), "mutex", "gil");
}

TEST_PYTHONS_FROM_3_8(deadlocks, are_not_claimed_for_waits_that_can_end)
{
    struct child *target = start_target(interpreter, "deadlocks.py", "timed");
    const json_t *process = settled(target, "rlock", "rlock");

    cr_expect(json_is_true(at(process, "threads", "b", "waits_for", "timed")));
    expect_no_cycle(process);

    for (const char *const *entered = WORDS("lock", "condition"); *entered; entered++) {
        process = settled(start_target(interpreter, "deadlocks.py", "let_go", *entered), "lock", "lock");
        cr_expect_str_eq(json_shown(at(process, "threads", "b", "waits_for", "inside_with")), "[]");
        expect_no_cycle(process);
    }

    process = dump_until(start_target(interpreter, "deadlocks.py", "abandoned"), "rlock",
                         WORDS("threads", "a", "waits_for", "kind"));
    cr_expect(json_is_true(at(process, "threads", "a", "waits_for", "owner_is_gone")));
    expect_no_cycle(process);
}

static void are_not_made_of_different_moments(const char *interpreter)
{
    struct child *target = start_target(interpreter, "deadlocks.py", "churn");

    for (int i = 0; i < 40; i++)
        expect_no_cycle(dump_process(target));
}

/* clang-format off */
ON_PYTHON(deadlocks, are_not_made_of_different_moments, 3_11, "3.11")
ON_PYTHON(deadlocks, are_not_made_of_different_moments, 3_14t, "3.14t")
/* clang-format on */

Test(deadlocks, a_system_call_names_its_socket_or_file)
{
    struct child *target = start(WORDS(any_python(), "tests/targets/deadlocks.py", "files"));
    const char *socket = read_ready(target);

    expect_contains(text_at(dump_until(target, "poll", WORDS("threads", "a", "syscall", "name")), "threads",
                            "a", "syscall", "on"),
                    socket);
    expect_contains(text_at(dump_until(target, "read", WORDS("threads", "b", "syscall", "name")), "threads",
                            "b", "syscall", "on"),
                    " (pipe:[");
}

Test(deadlocks, source_lines_are_shown_unless_the_file_has_changed)
{
    const char *script = scratch("script.py");

    write_file(script,
               "\xef\xbb\xbfimport sys\r\nif sys:\r\n\tprint(flush=True); sys.stdin.read()  # \x1b\r\n");

    struct child *target = start_ready(WORDS(any_python(), script));
    expect_contains(pyframetop("dump", "-p", target->pid_text).out,
                    "      | print(flush=True); sys.stdin.read()  # \\x1b\n");

    struct timespec later = {time(NULL) + 2, 0};
    cr_assert_eq(utimensat(AT_FDCWD, script, (struct timespec[]){later, later}, 0), 0);
    cr_expect_null(strstr(pyframetop("dump", "-p", target->pid_text).out, " | "));
}
