/* What we say of a frame or a thread is what the interpreter says. */
#include "read_frames.h"
#include "support/faults.h"
#include "support/gather.h"
#include "support/profiles.h"

static void expect_same_frame(const json_t *ours, const json_t *theirs)
{
    const char *name = string_member(ours, "name"), *qualified = string_member(theirs, "qualified");
    const char *bare = strrchr(name, '.');

    cr_assert_str_eq(bare ? bare + 1 : name, string_member(theirs, "name"));
    if (qualified)
        cr_expect_str_eq(name, qualified);
    for (const char *const *key = WORDS("file", "line", "lasti"); *key; key++)
        cr_expect(json_equal(json_object_get(ours, *key), json_object_get(theirs, *key)), "%s is %s, not %s",
                  *key, (char *)keep(json_dumps(ours, 0)), (char *)keep(json_dumps(theirs, 0)));
    cr_expect(g_str_has_prefix(string_member(ours, "address"), "0x"));
}

/* Returns the number of places. With `in_handler`, we see more inner frames than the oracle reports. */
static int compare_with_oracle(struct child *target, bool in_handler)
{
    int places = 0;

    for (const char *line; strcmp(line = read_line(target), "done") != 0; places++) {
        const json_t *theirs = parse_json(line);
        const json_t *ours = json_object_get(thread_named(dump_process(target), "worker"), "frames");
        size_t extra = json_array_size(ours) - json_array_size(theirs);

        cr_assert_geq(json_array_size(ours), json_array_size(theirs));
        if (in_handler)
            cr_assert(g_str_has_suffix(string_member(json_array_get(ours, extra - 1), "name"), ".report"));
        else
            cr_assert_eq(extra, 0);
        for (size_t i = 0; i < json_array_size(theirs); i++)
            expect_same_frame(json_array_get(ours, extra + i), json_array_get(theirs, i));
        send_line(target, "");
    }
    return places;
}

TEST_EVERY_PYTHON(frames, match_the_interpreter_in_every_kind_of_code)
{
    cr_expect_geq(compare_with_oracle(start_target(interpreter, "oracle.py", "places"), false), 29);
}

TEST_EVERY_PYTHON(frames, match_the_interpreter_anywhere)
{
    cr_expect_eq(compare_with_oracle(start_target(interpreter, "oracle.py", "anywhere"), true), 40);
}

static void expect_thread(const json_t *process, const json_t *tids, const char *name, const char *state,
                          bool holds_gil, bool waits_for_gil)
{
    const json_t *thread = thread_named(process, name);

    cr_expect_eq(number_member(thread, "tid"), number_member(tids, name));
    cr_expect_str_eq(string_member(thread, "state"), state, "%s is not %s", name, state);
    cr_expect_eq(json_is_true(json_object_get(thread, "holds_gil")), holds_gil, "%s", name);
    cr_expect_eq(json_is_true(json_object_get(thread, "waits_for_gil")), waits_for_gil, "%s", name);
}

TEST_EVERY_PYTHON(frames, threads_have_ids_names_and_states)
{
    struct child *target = start(WORDS(interpreter, "tests/targets/threads.py"));
    const json_t *tids = parse_json(read_ready(target)), *process;
    bool has_gil = !is_free_threaded(interpreter);

    /* The main thread has yet to block, and a contender wakes every few milliseconds to ask again. */
    for (int tries = 0; tries < 100; tries++) {
        process = dump_process(target);
        if (!strcmp(string_member(thread_named(process, "MainThread"), "state"), "sleeping") &&
            json_is_true(json_object_get(thread_named(process, "MainThread"), "holds_gil")) &&
            has_gil == json_is_true(json_object_get(thread_named(process, "contender"), "waits_for_gil")))
            break;
    }
    cr_expect_str_eq(string_member(process, "python"), evaluate(interpreter, "sys.version.split()[0]"));
    cr_expect_eq(json_array_size(json_object_get(process, "threads")), 5);
    expect_thread(process, tids, "MainThread", "sleeping", true, false);
    expect_thread(process, tids, "sleeper", "sleeping", false, false);
    expect_thread(process, tids, "线程 ü", "sleeping", false, false);
    expect_thread(process, tids, "native", "running", false, false);
    expect_thread(process, tids, "contender", has_gil ? "sleeping" : "running", !has_gil, has_gil);
}

static int count_parts(const char *text, const char *part)
{
    int count = 0;

    while ((text = strstr(text, part)) && text++)
        count++;
    return count;
}

TEST_EVERY_PYTHON(frames, depth_5000_is_complete)
{
    const char *pid = start_target(interpreter, "deep.py", "5000")->pid_text;
    const char *dump = pyframetop("dump", "--no-grouping", "-p", pid).out,
               *folded = pyframetop("dump", "-p", pid).out;

    cr_expect_eq(count_parts(folded, "    dive (deep.py:"), 1, "%s", folded);
    expect_contains(folded, "\n    (that frame 4999 more times)\n");
    cr_expect_eq(count_parts(dump, "    dive (deep.py:"), 5000);
    cr_expect_eq(count_parts(dump, "[truncated]"), 0);
}

TEST_EVERY_PYTHON(frames, a_deeper_stack_keeps_both_ends)
{
    const char *folded = record_folded(start_target(interpreter, "deep.py", "30000"), "-i", "-d", "50ms");
    const char *line = strstr(folded, "top (deep.py:18);dive (deep.py:14);");

    cr_assert(line, "%.300s", folded);
    line = keep(g_strndup(line, strcspn(line, "\n")));
    expect_contains(line, ";dive (deep.py:14);[truncated];dive (deep.py:14);");
    expect_contains(line, ";dive (deep.py:14);bottom (deep.py:");
    cr_expect_eq(count_parts(line, "[truncated]"), 1);
    cr_expect_geq(count_parts(line, "dive"), MAX_STACK_DEPTH - 10);
}

TEST_EVERY_PYTHON(frames, the_collector_is_marked)
{
    const char *folded = record_enough(start_target(interpreter, "collector.py", "busy"), 50,
                                       "collect_forever", "-i", "-r", "500", "-d", "0.3");

    cr_expect_gt(folded_count(folded, "collect_forever \\(collector.py:\\d+\\);\\[gc\\]$"),
                 folded_count(folded, "collect_forever") * 8 / 10, "%s", folded);
    expect_none(folded, "lambda.*\\[gc\\]");
}

TEST_EVERY_PYTHON(frames, a_finalizer_does_not_lend_the_collector_to_others)
{
    const char *folded =
        record_folded(start_target(interpreter, "collector.py", "finalizer"), "-i", "-d", "0.2");

    cr_expect_gt(folded_count(folded, "collect_once \\(collector.py:\\d+\\);\\[gc\\];Slow.__del__"), 0, "%s",
                 folded);
    cr_expect_gt(folded_count(folded, "bystander"), 0);
    expect_none(folded, "bystander.*\\[gc\\]");
}

Test(frames, the_collector_does_not_stay_with_a_finalizer_that_sleeps_on)
{
    struct child *target = start_target(python("3.12"), "collector.py", "outlasted");
    struct child *profiler = start_recording(target->pid, false);

    await_samples();
    send_line(target, "");
    await_gain("rest", 200);
    finish_recording(profiler, "rest");
    cr_expect_gt(folded_count(report(recording(), "-i", "-f", "folded"), "^(?!.*\\[gc\\]).*Slow.__del__"),
                 100);
}

Test(frames, a_thread_that_is_renamed_as_it_goes_to_sleep_gets_its_new_name)
{
    struct child *target =
        start_ready(WORDS(any_python(), "-uc",
                          "import select, threading, time\nprint()\n"
                          "while not select.select([0], [], [], 0.01)[0]: pass\n"
                          "threading.current_thread().name = 'renamed'; time.sleep(1000)"));
    struct child *profiler = start_recording(target->pid, false);

    await_samples();
    send_line(target, "");
    AWAIT((g_usleep(100000),
           strstr(pyframetop("report", recording(), "-i", "-t", "-f", "folded").out, "renamed")));
    finish_recording(profiler, "<module>");
}

TEST_PYTHONS_FROM_3_10(frames, a_subinterpreter_continues_the_stack_of_the_thread_in_it)
{
    const char *folded =
        record_folded(start_target(interpreter, "subinterpreter.py"), "-i", "-t", "-d", "0.2");
    long inside = folded_count(folded, "inside \\(<[a-z]+>:\\d\\)$");

    cr_expect_gt(inside, 0, "%s", folded);
    cr_expect_eq(
        folded_count(folded, "visitor.*;enter \\(subinterpreter.py:25\\);<module> \\(<[a-z]+>:7\\);inside"),
        inside, "%s", folded);
    cr_expect_gt(folded_count(folded, "creator \\(subinterpreter.py:30\\)$"), 0, "%s", folded);
}

Test(frames, files_are_shown_by_their_import_path)
{
    const char *interpreter = any_python();
    struct child *target = start_ready(WORDS(interpreter, "-c",
                                             "import json.tool, sys; json.loads('{}', object_hook=lambda _: "
                                             "(print(flush=True), sys.stdin.read()))"));
    const char *whole = evaluate(interpreter, "__import__('json').decoder.__file__");

    expect_contains(pyframetop("dump", "-p", target->pid_text).out, "JSONDecoder.decode (json/decoder.py:");
    expect_contains(pyframetop("dump", "--full-filenames", "-p", target->pid_text).out,
                    format("decode (%s:", whole));
}

Test(frames, names_cannot_act_on_the_terminal)
{
    struct child *target =
        start_ready(WORDS(python("system"), "-c",
                          "import sys\n"
                          "def f(): print(flush=True); sys.stdin.read()\n"
                          "name = 'a\\x1b[31m\\n\\x9b\\udc80\\0\\U0001F40D'\n"
                          "f.__code__ = f.__code__.replace(co_name=name, **{'co_qualname': name} if "
                          "sys.version_info >= (3, 11) else {})\n"
                          "f()"));

    expect_contains(pyframetop("dump", "-p", target->pid_text).out,
                    "    a\\x1b[31m\\n\\x9b\\udc80\\x00🐍 (<string>:2)\n");
    cr_expect_str_eq(
        string_member(
            json_array_get(json_object_get(thread_named(dump_process(target), "MainThread"), "frames"), 0),
            "name"),
        "a\x1b[31m\n\xc2\x9b\\udc80\\x00🐍");
}
