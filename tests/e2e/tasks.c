/* asyncio's tasks and greenlets, against what their own modules say. */
#include "support/dumps.h"
#include "support/gather.h"

static void compare_tasks(const char *interpreter, const char *variant)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/tasks.py", variant));
    json_t *expected = parse_json(read_ready(target)), *frames;
    const json_t *tasks = at(dump_process(target), "tasks");
    const char *name;

    cr_assert_geq(json_object_size(expected), 60);
    cr_expect_eq(json_array_size(tasks), json_object_size(expected));
    json_object_foreach(expected, name, frames)
    {
        const char *parent =
            keep(strchr(name, '/') ? g_strndup(name, strcspn(name, "/")) : g_strdup("Task-1"));

        expect_frames(at(tasks, name), frames);
        cr_expect_str_eq(text_at(tasks, name, "state"), "suspended");
        cr_expect_str_eq(json_shown(at(tasks, name, "awaited_by")),
                         !strcmp(name, parent) ? "[]"
                                               : format("[%s]", json_shown(at(tasks, parent, "address"))),
                         "%s", name);
    }

    const char *text = pyframetop("dump", "-p", target->pid_text).out;
    expect_contains(text, "\nTask \"gather\": suspended, awaits 50 tasks, awaited by \"Task-1\"\n");
    expect_contains(text, "\n50 tasks: suspended, awaited by \"gather\"\n");
}

TEST_PYTHONS_FROM_3_8(tasks, have_their_chains_and_awaiters)
{
    compare_tasks(interpreter, "plain");
    compare_tasks(interpreter, "python");
}

TEST_PYTHONS_FROM_3_8(tasks, that_have_not_started_await_nothing)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/unstarted.py"));
    json_t *expected = parse_json(read_ready(target));

    expect_frames(at(dump_process(target), "tasks", "unstarted"), expected);
}

static void expect_rooted(const char *interpreter, const char *variant)
{
    const char *folded = record_enough(start_target(interpreter, "tasks.py", "busy", variant), 50, "crunch",
                                       "--async", "-F", "-r", "500", "-d", "0.2");
    long rooted = folded_count(
        folded,
        "^\\[task\\];main [^;]*;\\[task direct\\];direct [^;]*;\\[task direct/child\\];spin [^;]*;crunch ");

    cr_expect_gt(rooted, 0, "%s", folded);
    /* A thread that is slow to stop is read on the move, and its task may be suspended a moment later. */
    cr_expect_geq(rooted, folded_count(folded, "crunch") * 8 / 10, "%s", folded);
    cr_expect_eq(folded_count(folded, "\\[task.*crunch"), rooted, "%s", folded);
    expect_none(folded, "forever \\(tasks");
}

TEST_PYTHONS_FROM_3_8(tasks, that_run_are_rooted_at_their_awaiters)
{
    expect_rooted(interpreter, "plain");
}

Test(tasks, that_are_a_step_of_a_generator_are_rooted_too)
{
    struct child *target = start_ready(
        WORDS(any_python(), "-uc",
              "import asyncio, time\n"
              "async def stream(): print(); time.sleep(1000); yield\n"
              "async def main(): await asyncio.ensure_future(stream().__anext__())\nasyncio.run(main())"));

    cr_expect_gt(folded_count(record_folded(target, "--async", "-i", "-d", "0.3"),
                              "^\\[task\\];main [^;]*;\\[task\\];stream "),
                 0);
}

Test(tasks, that_wait_are_charged_for_every_tick)
{
    struct child *target = start_target(any_python(), "tasks.py");

    dump_until(target, "sleeping", WORDS("threads", "MainThread", "state"));

    const char *folded = record_folded(target, "--async", "--idle", "-F", "-d", "0.3");
    long ticks = folded_count(folded, "run_forever");
    cr_expect_gt(ticks, 0);
    cr_expect_eq(
        folded_count(folded,
                     "^\\[task\\];main [^;]*;\\[task gather\\];gather [^;]*;\\[task gather/\\d+\\];forever "),
        50 * ticks, "%s", folded);
    cr_expect_eq(folded_count(folded, ";\\[task direct/child\\];consume .*;stream .*;Event.wait [^;]*$"),
                 ticks);
    cr_expect_eq(folded_count(folded, ";(main|gather) [^;]*$"), 0, "a parent counts through its children");
    expect_contains(pyframetop("top", "--async", "-i", "-d", "0.2", "-p", target->pid_text).out,
                    "Event.wait");
}

static void on_uvloop(const char *interpreter)
{
    expect_rooted(interpreter, "uvloop");
    compare_tasks(interpreter, "uvloop");
}

static void greenlets_have_their_stacks(const char *interpreter)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/greenlets.py"));
    json_t *expected = parse_json(read_ready(target)), *frames;
    const json_t *process = dump_until(target, "sleeping", WORDS("threads", "MainThread", "state"));
    const char *name;

    cr_assert_eq(json_object_size(expected), 31);
    cr_expect_eq(json_array_size(at(process, "greenlets")), 32, "the main one is parked too");
    json_object_foreach(expected, name, frames) expect_frames(at(process, "greenlets", name), frames);
    expect_contains(pyframetop("dump", "-p", target->pid_text).out, "\n30 greenlets: parked\n");
    cr_expect_str_eq(text_at(dump_json("-l", "-p", target->pid_text), "greenlets", "job-0", "frames", "nap",
                             "locals", "seconds", "value"),
                     "3600");
}

/* clang-format off */
ON_PYTHON(tasks, have_their_chains_and_awaiters, 3_10_0, "3.10.0")
ON_PYTHON(tasks, on_uvloop, 3_9, "loops39")
ON_PYTHON(tasks, on_uvloop, system, "system")
ON_PYTHON(tasks, on_uvloop, 3_14, "loops314")
ON_PYTHON(tasks, greenlets_have_their_stacks, 3_9, "loops39")
ON_PYTHON(tasks, greenlets_have_their_stacks, system, "system")
ON_PYTHON(tasks, greenlets_have_their_stacks, 3_14, "loops314")
/* clang-format on */
