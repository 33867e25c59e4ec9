/* The target behaves as it does without us. */
#include <signal.h>
#include <sys/wait.h>

#include "support/pythons.h"

static const json_t *report_after_sampling(const char *script, const char *rate)
{
    struct child *target = start_ready(WORDS(any_python(), format("tests/targets/%s", script)));

    cr_expect_gt(folded_count(record_folded(target, "-i", "-r", rate, "-d", "1.5"), script), 100);
    return parse_json(finish(target).out);
}

Test(harmless, sleeping_threads_see_no_eintr_and_their_timeouts_fire)
{
    const json_t *report = report_after_sampling("waits.py", "1000");

    cr_expect_eq(number_member(report, "eintr"), 0);
    cr_expect_geq(number_member(report, "fewest_timeouts"), 10);
}

Test(harmless, a_stop_on_the_way_to_sleep_causes_no_eintr)
{
    const json_t *report = report_after_sampling("dozing.py", "20000");

    cr_expect_eq(number_member(report, "eintr"), 0);
    cr_expect_gt(number_member(report, "waits"), 100);
}

Test(harmless, long_writes_are_not_cut_short)
{
    const json_t *report = report_after_sampling("long_writes.py", "10000");

    cr_expect_eq(number_member(report, "short"), 0);
    cr_expect_gt(number_member(report, "writes"), 20);
}

static struct child *start_sampling(const struct child *target)
{
    struct child *profiler =
        start_pyframetop("record", "-r", "10000", "-o", scratch("out.folded"), "-p", target->pid_text);

    await_attached(profiler);
    g_usleep(50000);
    return profiler;
}

static void stop_sampling(struct child *profiler)
{
    kill(profiler->pid, SIGINT);
    cr_expect_eq(finish(profiler).status, 0);
    cr_expect_gt(folded_count(read_file(scratch("out.folded")), ""), 0);
}

Test(harmless, no_signal_is_lost_or_doubled)
{
    enum {
        SENT = 5000
    };
    struct child *target = start_target(any_python(), "signals.py"), *profiler = start_sampling(target);

    for (int i = 0; i < SENT; i++) {
        cr_assert_eq(kill(target->pid, SIGRTMIN), 0);
        g_usleep(50);
    }
    stop_sampling(profiler);
    cr_expect_eq(number_member(parse_json(finish(target).out), "received"), SENT);
}

static char state_of(const struct child *child)
{
    return strrchr(read_file(format("/proc/%d/stat", child->pid)), ')')[2];
}

static void await_state(const struct child *child, const char *states)
{
    for (int i = 0; i < 2000 && !strchr(states, state_of(child)); i++)
        g_usleep(1000);
    cr_assert(strchr(states, state_of(child)), "its state is %c, not one of %s", state_of(child), states);
}

static const char *cpu_time_of(const struct child *child)
{
    return read_file(format("/proc/%d/schedstat", child->pid));
}

Test(harmless, a_job_control_stop_holds_until_sigcont)
{
    struct child *target = start_target(any_python(), "crowd.py", "0"), *profiler = start_sampling(target);

    for (int i = 0; i < 20; i++) {
        kill(target->pid, SIGSTOP);
        await_state(target, "T");
        g_usleep(20000);

        const char *before = cpu_time_of(target);
        g_usleep(20000);
        cr_assert_eq(state_of(target), 'T');
        cr_assert_str_eq(cpu_time_of(target), before);
        kill(target->pid, SIGCONT);
        await_state(target, "R");
        g_usleep(5000);
    }
    stop_sampling(profiler);
    cr_expect_str_eq(finish(target).out, "finished\n");
}

Test(harmless, it_runs_on_when_we_are_killed)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");

    for (int i = 0; i < 10; i++) {
        struct child *profiler = start_sampling(target);

        kill(profiler->pid, SIGKILL);
        finish(profiler);
        await_state(target, "R");
    }
    cr_expect_str_eq(finish(target).out, "finished\n");
}

Test(harmless, it_runs_on_while_we_are_suspended)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");
    /* The kernel discards SIGTSTP in an orphaned process group, so the profiler needs one of its own. */
    struct child *profiler = start(WORDS(
        any_python(), "-c", "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])",
        built("pyframetop"), "record", "-r", "100000", "-o", scratch("out.folded"), "-p", target->pid_text));

    await_attached(profiler);
    for (int i = 0; i < 30; i++) {
        kill(profiler->pid, SIGTSTP);
        await_state(profiler, "T");
        expect_contains(read_file(format("/proc/%d/status", target->pid)), "TracerPid:\t0\n");
        await_state(target, "R");
        kill(profiler->pid, SIGCONT);
        g_usleep(10000);
    }
    stop_sampling(profiler);
}

TEST_EVERY_PYTHON(harmless, threads_may_come_and_go)
{
    struct child *target = start_target(interpreter, "crowd.py", "0", "churn");
    const char *folded = record_folded(target, "-i", "-r", "2000", "-d", "0.5");

    cr_expect_gt(folded_count(folded, "brief"), 20, "%s", folded);
    /* A new thread's state bears its parent's id at first. */
    cr_expect_eq(folded_count(folded, "<module>.*brief|bootstrap.*<module>"), 0, "%s", folded);
    cr_expect_str_eq(finish(target).out, "finished\n");
}
