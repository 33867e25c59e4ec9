/* Which threads count, for how long, and what a run says of itself. */
#include <sched.h>
#include <signal.h>

#include "support/faults.h"
#include "support/gather.h"

Test(sampling, only_running_threads_count_unless_idle_is_given)
{
    struct child *target = start_target(any_python(), "crowd.py", "300");
    const char *cpu = record_folded(target, "-d", "0.3"), *wall;

    cr_expect_gt(folded_count(cpu, "work"), 0);
    expect_none(cpu, "parked");
    wall = record_folded(target, "-d", "2.5", "--idle");
    cr_expect_gt(folded_count(wall, "work"), 0);
    cr_expect_eq(folded_count(wall, "parked"), 300 * folded_count(wall, "work"), "%s", wall);
}

Test(sampling, a_thread_that_waits_for_a_cpu_counts_as_running)
{
    const char *spin = "print(flush=True)\nwhile True: pass";
    const char *cpu = format("%d", sched_getcpu());
    struct child *target = NULL;

    for (int i = 0; i < 4; i++)
        target = start_ready(WORDS("taskset", "-c", cpu, any_python(), "-c", spin));

    struct outcome outcome = pyframetop("-r", "2000", "-d", "1", "-p", target->pid_text);
    cr_expect(g_regex_match_simple(": (\\d\\d+) samples \\(\\1 running\\)", outcome.err, 0, 0), "%s",
              outcome.err);
}

Test(sampling, gil_leaves_out_threads_that_run_without_it)
{
    struct child *target = start_target(any_python(), "threads.py");
    const char *all = record_folded(target, "-d", "0.2"),
               *holder = record_folded(target, "-d", "0.2", "-i", "--gil");

    cr_expect_gt(folded_count(all, "spin_without_gil"), 0);
    cr_expect_gt(folded_count(holder, "^<module>"), 0);
    cr_expect_eq(folded_count(holder, "^<module>"), folded_count(holder, ""), "%s", holder);
}

Test(sampling, stacks_group_by_thread_and_by_function)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");
    const char *folded = record_enough(target, 30, NULL, "-d", "0.2", "-t", "-F");

    cr_expect_gt(
        folded_count(folded, format("%d.*MainThread.*;<module> \\(crowd.py:1\\);work \\(crowd.py:19\\)$",
                                    target->pid)),
        0, "%s", folded);
}

Test(sampling, a_thread_that_wakes_among_sleepers_is_noticed)
{
    struct child *target = start_target(any_python(), "late_riser.py");
    struct child *profiler =
        start_pyframetop("record", "-d", "1.5", "-f", "folded", "-o", "-", "-p", target->pid_text);

    await_attached(profiler);
    g_usleep(500000);
    send_line(target, "");
    cr_expect_gt(folded_count(finish(profiler).out, "riser \\(late_riser.py:10\\)"), 10);
}

Test(sampling, threads_may_outnumber_descriptors)
{
    struct child *target = start_target(any_python(), "crowd.py", "400");
    struct outcome outcome = run(WORDS("prlimit", "--nofile=200", built("pyframetop"), "record", "-i", "-d",
                                       "0.3", "-f", "folded", "-o", "-", "-p", target->pid_text));

    cr_expect_gt(folded_count(outcome.out, "work"), 0, "%s", outcome.err);
    cr_expect_eq(folded_count(outcome.out, "parked"), 400 * folded_count(outcome.out, "work"));
}

Test(sampling, a_run_ends_with_one_line_and_a_pipe_gets_no_progress)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");
    struct outcome outcome =
        pyframetop("record", "-i", "-d", "1500ms", "-f", "folded", "-o", "-", "-p", target->pid_text);
    const char *line =
        format("^pyframetop: %ld samples \\(\\d+ running\\) in 1\\.\\d s at \\d+ Hz, \\d+ dropped, "
               "target paused \\d+\\.\\d\\d%%[^\n\r\033]*\n\\z",
               folded_count(outcome.out, ""));

    cr_expect(g_regex_match_simple(line, outcome.err, 0, 0), "%s", outcome.err);
    cr_expect_leq(folded_count(outcome.out, ""), 151);
}

Test(sampling, exec_is_followed_from_any_thread)
{
    for (const char *const *who = WORDS("main", "thread"); *who; who++) {
        struct child *target = start_target(python("system"), "execs.py", *who);
        struct child *profiler = start_recording(target->pid, false);

        await_samples();
        await_gain("before", 100);
        send_line(target, "");
        await_gain("after", 100);
        cr_expect_eq(finish(target).status, 7);
        output_of(finish(profiler));

        const char *folded = report(recording(), "-f", "folded");
        cr_expect_gt(folded_count(folded, "before"), 0, "%s", folded);
        cr_expect_gt(folded_count(folded, "after"), 0, "%s", folded);
    }
}

Test(sampling, a_process_that_has_only_just_started_is_waited_for)
{
    struct child *target =
        start(WORDS("sh", "-c", "sleep 0.3; exec \"$0\" tests/targets/crowd.py 0", any_python()));

    expect_contains(record_enough(target, 1, "work", "-d", "1"), "work");
}
