/* Whatever happens to the target, it fares as it would without us. See docs/safety.md. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/faults.h"

/* The sum of all its threads', in nanoseconds. */
static long cpu_time_of(int pid)
{
    clockid_t clock;
    struct timespec time;

    cr_assert(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool stands_still(int pid)
{
    long before = cpu_time_of(pid);

    g_usleep(10000);
    return cpu_time_of(pid) == before;
}

Test(faults, others_stop_and_continue_the_target)
{
    struct survivor target = survivor_start();
    int pid = target.process->pid, status;

    REPEAT (round, 6) {
        survivor_sample(&target, round, false);
        for (int i = 0; i < 50; i++) {
            kill(pid, i % 2 ? SIGCONT : SIGSTOP);
            survivor_signal(&target);
        }
        dawdle(2);
        kill(pid, SIGSTOP);
        cr_assert(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
        if (round % 10 == 4)
            finish_recording(g_steal_pointer(&target.profiler), "repeat");
        AWAIT(state_of(pid) == 'T' && stands_still(pid));
        kill(pid, SIGCONT);
        expect_unharmed(&target);
    }
    if (target.profiler)
        finish_recording(target.profiler, "repeat");
}

Test(faults, a_storm_of_signals)
{
    struct survivor target = survivor_start();

    REPEAT (round, 4) {
        survivor_sample(&target, round, false);
        for (int i = 0; i < 250; i++)
            survivor_signal(&target);
        expect_unharmed(&target);
    }
    finish_recording(target.profiler, "repeat");
}

Test(faults, threads_churn)
{
    struct survivor target = survivor_start();

    send_line(target.process, "churn");
    REPEAT (round, 3) {
        survivor_sample(&target, round, false);
        await_more("brief");
        expect_unharmed(&target);
    }
    finish_recording(target.profiler, "brief");
}

/* In every other pair of rounds it is our own child, which the kernel treats differently. */
static void leave_in_mid_sample(int round, const char *how, int status)
{
    const char *const *command =
        WORDS(any_python(), "-S", "tests/targets/leaves.py", round % 2 ? "thread" : "main", how);
    bool is_launched = round / 2 % 2, native = round % 5 == 3;

    unlink(recording());

    struct child *target = start_ready(
        is_launched ? WORDS(built("pyframetop"), "record", native ? "-nr" : "-r", "10000", "-o", recording(),
                            "--", command[0], command[1], command[2], command[3], command[4])
                    : command);
    struct child *profiler = is_launched ? NULL : start_recording(target->pid, native);

    await_samples();
    AWAIT(samples_in(recording(), "before") > 0);
    dawdle(2);
    send_line(target, "");
    if (g_str_equal(how, "exec")) {
        expect_text(read_line(target), "again");
        AWAIT(samples_in(recording(), "after") > 0);
    }

    struct outcome outcome = finish(target);
    cr_assert_eq(outcome.status, status, "%s", outcome.err);
    if (profiler)
        output_of(finish(profiler));
    expect_text(pyframetop("report", "-i", recording()).err, "");
}

Test(faults, any_thread_exits_in_mid_sample)
{
    REPEAT (round, 4)
        leave_in_mid_sample(round, "exit", 7);
}

Test(faults, the_target_is_killed_in_mid_sample)
{
    REPEAT (round, 4)
        leave_in_mid_sample(round, "kill", 128 + SIGKILL);
}

Test(faults, any_thread_execs_in_mid_sample)
{
    REPEAT (round, 4)
        leave_in_mid_sample(round, "exec", 7);
}

/* Each pipeful is a chance for a stop to cut the write short, and the interpreter would drop the rest. */
Test(faults, a_stop_lands_in_a_long_unbuffered_write)
{
    const char *program = "import sys\n"
                          "text = ''.join('%07d ' % n for n in range(40000))\n"
                          "sys.stdout.write(text); sys.stdout.write(text)";
    const char *expected = run(WORDS(any_python(), "-uc", program)).out;

    REPEAT (round, 9) {
        const char *out = output_of(pyframetop("record", round % 4 ? "-r" : "-nr", "20000", "-o", recording(),
                                               "--", any_python(), "-Suc", program));

        cr_assert(g_str_equal(out, expected), "%zu bytes came, of %zu", strlen(out), strlen(expected));
    }
}

/* A stop would cut short a core that goes into a pipe. A file shows as well whether we ask for one. */
Test(crashes, a_thread_that_dumps_core_is_left_alone)
{
    const char *program = "import os\n"
                          "def work(ballast): print(flush=True); os.read(0, 1); os.abort()\n"
                          "work(b'x' * (128 << 20))";
    const char *interpreter = keep(g_canonicalize_filename(any_python(), NULL));
    struct rlimit limit;

    if (strpbrk(read_file("/proc/sys/kernel/core_pattern"), "|/@") || getrlimit(RLIMIT_CORE, &limit) != 0 ||
        limit.rlim_max != RLIM_INFINITY)
        cr_skip_test("the kernel writes no cores into the working directory here");

    struct child *target = start_ready(
        WORDS("env", "-C", scratch("."), "prlimit", "--core=unlimited", interpreter, "-c", program));
    struct child *profiler = start_recording(target->pid, false);

    await_samples();
    suspend(profiler);
    send_line(target, "");
    AWAIT(*status_of(target->pid, "CoreDumping") == '1' || state_of(target->pid) == 'Z');
    kill(profiler->pid, SIGCONT);
    for (; state_of(target->pid) != 'Z'; g_usleep(1000))
        cr_assert_not(is_traced(target->pid) && *status_of(target->pid, "CoreDumping") == '1');
    cr_assert_eq(finish(target).status, 128 + SIGABRT);
    output_of(finish(profiler));
}

static int child_of(int tid)
{
    return (int)strtol(read_file(format("/proc/%d/task/%d/children", tid, tid)), NULL, 10);
}

static void surface(const struct survivor *target, int child)
{
    cr_assert(child > 0 && kill(child, SIGKILL) == 0);
    survivor_ask(target, "surface");
}

/* Returns the child of a thread that we have asked to stop, and that has gone to sleep in vfork instead. */
static int sink_while_asked_to_stop(const struct survivor *target)
{
    for (;;) {
        int tid = (int)strtol(survivor_ask(target, "sink"), NULL, 10);

        AWAIT(child_of(tid) && state_of(tid) == 'D');
        if (is_traced(tid))
            return child_of(tid);
        surface(target, child_of(tid));
    }
}

Test(faults, the_others_are_sampled_while_a_thread_sits_in_vfork)
{
    struct survivor target = survivor_start();

    REPEAT (round, 2) {
        survivor_sample(&target, round, true);

        int child = sink_while_asked_to_stop(&target);

        await_more("deflate");
        await_more("deflate");
        expect_unharmed(&target);
        surface(&target, child);
    }
    finish_recording(target.profiler, "dive");
}

Test(faults, a_thread_comes_out_of_vfork_while_we_are_suspended)
{
    struct survivor target = survivor_start();

    REPEAT (round, 3) {
        survivor_sample(&target, round, true);

        int child = sink_while_asked_to_stop(&target);

        suspend(target.profiler);
        surface(&target, child);
        kill(target.profiler->pid, SIGCONT);
    }
    finish_recording(target.profiler, "repeat");
}

/* The exec waits for us to reap the thread in vfork, while we wait for the exec in order to stop another.
 * strace holds each of our stops back for long enough. */
Test(faults, an_exec_while_a_thread_sits_in_vfork)
{
    struct survivor target = survivor_start();

    REPEAT (round, 3) {
        survivor_sample(&target, round, true);

        int child = sink_while_asked_to_stop(&target);
        struct child *strace =
            start(WORDS("strace", "-fo/dev/null", "-etrace=ptrace", "-einject=ptrace:delay_enter=5ms", "-p",
                        target.profiler->pid_text));

        AWAIT(strstr(read_file(strace->err_path), "attached"));
        dawdle(10);
        survivor_ask(&target, "exec");
        kill(child, SIGKILL);
        kill(strace->pid, SIGTERM);
        finish(strace);
        expect_unharmed(&target);
    }
    finish_recording(target.profiler, "repeat");
}
