/* --native: one stack through Python and C. */
#include <signal.h>

#include "support/faults.h"
#include "support/native.h"

/* Any number of native frames. */
#define C_FRAMES "(?:(?![^;]*\\.py:)[^;]*;)*"
/* On a busy machine a thread may not stop in time, which leaves the marker with nothing under it. */
#define LOST_ITS_WAY "unwind failed\\];"
#define PYTHON(name) name " \\([^;]*\\.py:\\d+\\);"
#define CALL_BACK C_FRAMES "call_back \\(shapes\\.c:\\d+\\);" C_FRAMES
#define SANDWICH                                                                                             \
    "^" PYTHON("<module>") PYTHON("outer") CALL_BACK PYTHON("middle") PYTHON("producer") PYTHON("plain")     \
        CALL_BACK PYTHON("inner") C_FRAMES

static void expect_sandwich(const char *interpreter)
{
    const char *library = build_shapes();
    const char *busy = record_native(
        start_ready(WORDS(interpreter, "tests/targets/native/sandwich.py", library, "spin_inlined")));
    const char *asleep = record_native(
        start_ready(WORDS(interpreter, "tests/targets/native/sandwich.py", library, "sleep_under_alloca")));

    expect_share(busy, SANDWICH "spin_inlined ", 90);
    expect_share(asleep, SANDWICH "sleep_under_alloca [^;]*;sleep_with_buffer [^;]*;sleep ", 95);
    expect_none(busy, "PyEval_Eval|Vectorcall |" LOST_ITS_WAY "|_start");
}

TEST_EVERY_PYTHON(native, frames_stand_between_the_right_python_frames)
{
    expect_sandwich(interpreter);
}

/* A copy with no symbols, and nothing by which to find its debug file. */
static const char *stripped(const char *interpreter)
{
    const char *prefix = evaluate(interpreter, "sys.prefix"), *copy = scratch("python");

    must_run(WORDS("objcopy", "--strip-all", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", interpreter,
                   copy));
    g_setenv("PYTHONHOME", prefix, TRUE);
    return copy;
}

#define WHEN_STRIPPED(id, name)                                                                              \
    Test(native, the_merge_needs_no_symbols_on_##id)                                                         \
    {                                                                                                        \
        expect_sandwich(stripped(python(name)));                                                             \
    }
WHEN_STRIPPED(3_8, "3.8")
WHEN_STRIPPED(3_10, "3.10")
WHEN_STRIPPED(3_14, "3.14")
WHEN_STRIPPED(system, "system")

TEST_EVERY_PYTHON(native, frames_are_never_misplaced_in_quick_calls)
{
    const char *folded = record_native_at(start_target(interpreter, "native/twins.py", build_shapes()), 2000,
                                          500, "--idle", "-d", "0.6");

    cr_expect_gt(folded_count(folded, "a_leaf|call_back"), 0);
    expect_none(folded, "^(?!.*" PYTHON(";a") CALL_BACK "a_leaf).*a_leaf");
    expect_none(folded, "^(?!.*" PYTHON(";a") C_FRAMES "call_back).*call_back");
    expect_none(folded, "^(?!.*" PYTHON(";b_leaf") C_FRAMES "recurse).*;recurse");
    cr_expect_eq(folded_count(folded, "ffi_call.*;b(_middle|_leaf)? \\(|" LOST_ITS_WAY), 0, "%s", folded);
}

#define IN_GREENLET                                                                                          \
    "^[^;]*g_initialstub [^;]*;" C_FRAMES PYTHON("child") C_FRAMES "builtin_sorted [^;]*;" C_FRAMES "spin "

Test(native, a_greenlets_stack_ends_where_it_began)
{
    for (const char *const *name = WORDS("loops39", "loops314"); *name; name++) {
        const char *folded = record_native(start_target(python(*name), "native/switching.py"));

        /* The first samples may come before the library's symbols, and then say that they failed. */
        cr_expect_gt(folded_count(folded, IN_GREENLET), 0, "%s", folded);
        expect_none(folded, "g_switch|^(?!.*unwind failed|" IN_GREENLET ")");
    }
}

Test(native, perf_trampolines_are_hidden)
{
    const char *folded = record_native(start_ready(
        WORDS(python("3.12"), "-Xperf", "tests/targets/native/sandwich.py", build_shapes(), "spin_inlined")));

    expect_share(folded, SANDWICH "spin_inlined ", 90);
    expect_none(folded, "jit|_\\[j\\]|trampoline");
}

Test(native, plumbing_is_shown_on_request)
{
    const struct child *target = start_calling(build_lingering_shapes(), "spin_inlined");

    expect_share(record_native_at(target, 500, 120, "--show-plumbing", "-d", "0.5"),
                 "^_start .*;_PyEval_EvalFrameDefault .*;drive .*;spin_inlined ", 90);
}

Test(native, signal_frames_lead_back_to_python)
{
    expect_share(
        record_native(start_calling(build_shapes(), "spin_in_handler")),
        PYTHON("drive") C_FRAMES "spin_in_handler .*;<signal handler called> \\(libc[^;]*;on_signal ", 70);
}

/* Up to 3.10 Python's frames are placed in another way. */
Test(native, handlers_on_an_alternate_stack_lead_back_to_python)
{
    const char *library = build_shapes();

    for (const char *const *version = WORDS("3.10", "3.13"); *version; version++) {
        struct child *target =
            start_target(python(*version), "native/calls.py", library, "spin_on_other_stack");

        expect_share(record_native_at(target, 500, 250, "--idle", "-d", "0.8"),
                     PYTHON("drive") C_FRAMES
                     "spin_on_other_stack .*;<signal handler called> \\(libc[^;]*;on_signal ",
                     70);
        kill(target->pid, SIGKILL);
    }
}

#define ODD(name) name " \\(libodd[^;]*;"
#define ODD_CHAIN                                                                                            \
    PYTHON("drive")                                                                                          \
    C_FRAMES ODD("odd_chain") ODD("by_branches") ODD("by_saved_sp") ODD("needs_rbx")                         \
        ODD("hides_rbx") "by_registers "

Test(native, hand_written_rules_give_the_true_chain)
{
    expect_share(record_native(start_calling(build_library("libodd.so", ODD_RULES_SOURCE), "odd_chain")),
                 ODD_CHAIN, 80);
}

/* Whoever opened the path in the maps would wait for ever. */
Test(native, hand_written_rules_need_no_file, .timeout = 30)
{
    const char *library = build_library("libodd.so", ODD_RULES_SOURCE);
    const struct child *target = start_calling(library, "odd_chain");

    cr_assert_eq(unlink(library), 0);
    must_run(WORDS("mkfifo", library, format("%s (deleted)", library)));
    expect_share(record_native(target), PYTHON("drive") C_FRAMES "(?:[^;]*libodd[^;]*;){5}[^;]*libodd[^;]*$",
                 80);
}

Test(native, bad_rules_fail_the_unwind_and_nothing_else)
{
    const char *library = build_library("libodd.so", ODD_RULES_SOURCE);

    for (const char *const *name = WORDS("bad_loop", "bad_division", "bad_register", "bad_address"); *name;
         name++) {
        const struct child *target = start_calling(library, *name);
        const char *folded = record_enough(target, 10, *name, "-n", "-r", "50", "-d", "0.5");

        cr_expect_geq(2 * folded_count(folded, format(PYTHON("drive") "\\[unwind failed\\];%s ", *name)),
                      folded_count(folded, *name), "%s", folded);
        kill(target->pid, SIGSTOP);
    }
}

Test(native, the_vdso_is_unwound)
{
    expect_share(record_native(start_calling(build_shapes(), "spin_in_vdso")),
                 PYTHON("drive") C_FRAMES "spin_in_vdso .*\\[vdso", 50);
}

Test(native, assembler_without_cfi_is_unwound_once_it_is_named)
{
    expect_share(record_native(start_calling(build_shapes(), "spin_without_cfi")),
                 PYTHON("drive") C_FRAMES "ffi_call.*;spin_without_cfi ", 70);
}

Test(native, a_failed_unwind_keeps_the_python_frames_and_is_counted)
{
    const struct child *target = start_calling(build_shapes(), "spin_lost");
    struct outcome outcome = pyframetop("record", "-n", "-p", target->pid_text, "-r", "500", "-d", "0.5",
                                        "-f", "folded", "-o", "-");

    expect_share(record_enough(target, 300, NULL, "-n", "-r", "500", "-d", "0.8"),
                 "^" PYTHON("<module>") PYTHON("drive") "\\[unwind failed\\];spin_lost [^;]*$", 80);
    expect_contains(outcome.err, format(", %ld unwinds failed", folded_count(outcome.out, "unwind failed")));
}

Test(native, a_very_deep_stack_keeps_both_ends)
{
    const struct child *target = start_calling(build_shapes(), "spin_far_down");
    const char *folded = record_native_at(target, 200, 5, "--idle", "-d", "0.3");

    cr_expect(g_str_has_prefix(folded, "<module> "));
    expect_contains(folded, ");[truncated];recurse (");
    expect_contains(folded, ";spin_inlined (");
    cr_expect_null(strstr(folded, "unwind failed"));
}

Test(native, threads_that_python_does_not_know_are_sampled)
{
    const struct child *target = start_calling(build_shapes(), "start_worker");

    expect_share(record_enough(target, 300, NULL, "-n", "-t", "-r", "500", "-d", "0.8"),
                 "outsider.*;work_unknown_to_python [^;]*;spin_inlined ", 80);
    expect_contains(pyframetop("dump", "-n", "-p", target->pid_text).out, "\"outsider\": running");
    cr_expect_null(strstr(pyframetop("dump", "-p", target->pid_text).out, "outsider"));
}

Test(native, sleepers_have_stacks_and_see_no_eintr)
{
    struct child *target = start_target(any_python(), "native/polls.py", build_shapes());

    expect_share(record_enough(target, 500, NULL, "-n", "-i", "-r", "1000", "-d", "1"),
                 "^<module> .*;wait_in_epoll [^;]*;epoll_wait ", 70);
    cr_expect_str_eq(finish(target).out, "0\n");
}

/* glibc's vfork has its return address in a register. */
Test(native, a_thread_in_vfork_has_a_stack)
{
    const char *program = "import ctypes as c\n"
                          "def drive(): print(flush=True); c.CDLL(__import__('sys').argv[1]).sit_in_vfork()\n"
                          "drive()";
    struct child *target = start(WORDS(any_python(), "-c", program, build_shapes()));

    read_line(target);
    AWAIT(state_of(target->pid) == 'D');
    expect_share(record_enough(target, 50, NULL, "-in", "--no-subprocesses", "-r", "500", "-d", "0.3"),
                 "drive \\(<string>:2\\);" C_FRAMES "sit_in_vfork [^;]*;_*vfork ", 70);
}

Test(native, a_sleeper_is_never_woken)
{
    const struct child *target = start_calling(build_shapes(), "sleep_under_alloca");
    const char *counters = format("/proc/%d/schedstat", target->pid);
    const char *before = read_file(counters);
    const char *folded = record_folded(target, "-n", "-i", "-d", "2.5", "-o", recording());

    expect_share(folded, "sleep_with_buffer", 100);
    cr_expect_eq(folded_count(folded, ""), (long)facts_of(recording()).ticks, "it is counted throughout: %s",
                 folded);
    cr_expect_str_eq(read_file(counters), before);
}

Test(native, dump_gives_each_frames_place)
{
    const struct child *target = start_calling(build_shapes(), "sleep_under_alloca");
    const json_t *process = json_array_get(
        json_object_get(parse_json(pyframetop("dump", "-nj", "-p", target->pid_text).out), "processes"), 0);
    const json_t *frames = json_object_get(thread_named(process, "MainThread"), "frames"), *frame;
    size_t index, found = 0;
    json_array_foreach(frames, index, frame)
    {
        if (g_strcmp0(string_member(frame, "name"), "sleep_with_buffer") != 0)
            continue;
        found++;
        cr_expect_str_eq(string_member(frame, "kind"), "native");
        cr_expect_str_eq(string_member(frame, "module"), "libshapes.so");
        cr_expect(g_str_has_suffix(string_member(frame, "file"), "/" SHAPES_SOURCE));
        cr_expect_eq(number_member(frame, "line"), line_with(SHAPES_SOURCE, "sleep(1000);"));
        cr_expect(g_str_has_prefix(string_member(frame, "address"), "0x"));
    }
    cr_expect_eq(found, 1);
    cr_expect_str_eq(string_member(json_array_get(frames, json_array_size(frames) - 1), "name"), "<module>");
}

Test(native, options_that_do_not_fit_are_refused)
{
    g_unsetenv("DEBUGINFOD_URLS");
    expect_contains(pyframetop("dump", "-p", "1", "-n", "--nonblocking").err, "Leave out --nonblocking");
    expect_contains(pyframetop("dump", "-p", "1", "--show-plumbing").err, "Add --native");
    expect_contains(pyframetop("dump", "-p", "1", "-n", "--debuginfod").err, "Name one in DEBUGINFOD_URLS");
}
