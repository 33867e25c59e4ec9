/* Whatever happens to us, the target goes on and we keep what we have. See docs/safety.md. */
#include <signal.h>
#include <unistd.h>

#include "support/faults.h"

/* Half the time while it starts, and half while it samples. */
static bool signal_at_any_moment(struct survivor *target, struct child *profiler, int round, int signal)
{
    bool has_samples = round % 2;

    if (has_samples)
        await_samples();
    for (int i = g_random_int_range(0, 100); i > 0; i--)
        survivor_signal(target);
    kill(profiler->pid, signal);
    survivor_signal(target);
    return has_samples;
}

Test(faults, sigkill_at_any_moment)
{
    struct survivor target = survivor_start();

    REPEAT (round, 8) {
        struct child *profiler = start_recording(target.process->pid, round % 5 == 1);
        bool has_samples = signal_at_any_moment(&target, profiler, round, SIGKILL);

        cr_assert_eq(finish(profiler).status, 128 + SIGKILL);
        expect_unharmed(&target);
        cr_assert(!has_samples || samples_in(recording(), "repeat") > 0);
    }
}

/* Under strace our steps are so slow that a thread often stops for a signal before it does for us. */
Test(faults, sigkill_at_each_step_of_a_stop)
{
    struct survivor target = survivor_start();

    REPEAT (round, 16) {
        struct child *strace =
            start(WORDS("strace", "-fo/dev/null", "-etrace=ptrace",
                        format("-einject=ptrace:signal=KILL:when=%d", 1 + round % 40), built("pyframetop"),
                        "record", "-r", "10000", "-o", recording(), "-p", target.process->pid_text));

        while (state_of(strace->pid) != 'Z')
            survivor_signal(&target);

        struct outcome outcome = finish(strace);
        cr_assert_eq(outcome.status, 128 + SIGKILL, "%s", outcome.err);
        expect_unharmed(&target);
    }
}

Test(faults, sigterm_at_any_moment)
{
    struct survivor target = survivor_start();

    REPEAT (round, 8) {
        struct child *profiler = start_recording(target.process->pid, round % 5 == 1);
        bool has_samples = signal_at_any_moment(&target, profiler, round, SIGTERM);
        struct outcome outcome = finish(profiler);

        expect_unharmed(&target);
        cr_assert(outcome.status == 0 || (!has_samples && outcome.status == 128 + SIGTERM), "%s",
                  outcome.err);
        if (has_samples)
            expect_contains(outcome.err,
                            format(" %ld samples", folded_count(report(recording(), "-if", "folded"), "")));
    }
}

Test(faults, ctrl_z_at_any_moment)
{
    struct survivor target = survivor_start();

    REPEAT (round, 8) {
        struct child *profiler = start_recording(target.process->pid, round % 5 == 1);

        signal_at_any_moment(&target, profiler, round, SIGTSTP);
        AWAIT(state_of(profiler->pid) == 'T');
        expect_unharmed(&target);
        kill(profiler->pid, SIGCONT);
        await_samples();
        finish_recording(profiler, "repeat");
    }
}

/* Only a terminal stops both, and then the shell continues both. */
Test(faults, a_command_runs_on_when_we_alone_are_suspended)
{
    struct survivor target = {.process =
                                  start_in_own_group(WORDS(built("pyframetop"), "record", "-r", "10000", "-o",
                                                           scratch("command.pb.gz"), "--", any_python(),
                                                           "tests/targets/survivor.py"))};

    read_line(target.process);
    REPEAT (round, 8) {
        dawdle(10);
        suspend(target.process);
        expect_unharmed(&target);
        kill(target.process->pid, SIGCONT);
    }
    output_of(finish(target.process));
    cr_assert_gt(samples_in(scratch("command.pb.gz"), "repeat"), 0);
}

/* A thread has one tracer at a time, so an attempt that meets one of our stops is refused. */
Test(faults, gdb_attaches_meanwhile)
{
    struct survivor target = survivor_start();

    REPEAT (round, 2) {
        survivor_sample(&target, round, false);
        AWAIT(strstr(run(WORDS("gdb", "-nx", "-batch", "-readnever", "-iex", "set auto-solib-add off", "-iex",
                               "set debuginfod enabled off", "-p", target.process->pid_text))
                         .out,
                     "detached"));
        expect_unharmed(&target);
    }
    await_more("repeat");
    finish_recording(target.profiler, "repeat");
}

Test(faults, strace_attaches_meanwhile_and_sampling_goes_on)
{
    struct survivor target = survivor_start();

    REPEAT (round, 2) {
        survivor_sample(&target, round, false);
        /* So that it gets every thread. */
        suspend(target.profiler);

        struct child *strace = start(WORDS("strace", "-fo/dev/null", "-p", target.process->pid_text));

        AWAIT(strstr(read_file(strace->err_path), "attached"));
        kill(target.profiler->pid, SIGCONT);
        /* The first may have been taken before. */
        await_more("spin");
        await_more("spin");
        for (int i = 0; i < 20; i++)
            survivor_signal(&target);
        /* strace itself can drop a signal as it ends. */
        expect_unharmed(&target);
        kill(strace->pid, SIGTERM);
        finish(strace);
        expect_unharmed(&target);
    }
    finish_recording(target.profiler, "spin");
}

Test(faults, a_second_pyframetop_attaches_meanwhile)
{
    struct survivor target = survivor_start();
    const char *pid = target.process->pid_text, *other = scratch("other.pb.gz");

    REPEAT (round, 4) {
        survivor_sample(&target, round, false);

        struct child *second =
            start_pyframetop("record", "-r", "10000", "-d", "50ms", "-o", other, "-p", pid);

        for (int i = 0; i < 100; i++)
            survivor_signal(&target);
        expect_contains(output_of(pyframetop("dump", "-p", pid)), "repeat");
        output_of(finish(second));
        cr_assert_gt(samples_in(other, "repeat"), 0);
        cr_assert_eq(unlink(other), 0);
        expect_unharmed(&target);
    }
    finish_recording(target.profiler, "repeat");
}

Test(faults, ten_thousand_threads_under_a_limit_of_1024_descriptors)
{
    struct child *target = start_target(any_python(), "crowd.py", "10000");

    REPEAT (round, 1) {
        output_of(run(WORDS("prlimit", "--nofile=1024", built("pyframetop"), "record", "-d", "50ms", "-o",
                            recording(), "-p", target->pid_text, round % 20 == 1 ? "-n" : NULL)));

        long ticks = samples_in(recording(), "work");
        cr_assert_gt(ticks, 0);
        cr_assert_geq(samples_in(recording(), "parked"), 10000 * ticks);
    }
    expect_text(finish(target).out, "finished\n");
}
