/* A command that we start keeps its streams, signals and exit status. */
#include <jansson.h>
#include <signal.h>

#include "support/faults.h"
#include "support/profiles.h"
#include "support/pythons.h"
#include "support/tmux.h"

#define RECORD "record", "-o", scratch("out.folded"), "--"
#define SPIN_THEN(rest) (SPIN rest)

TEST_EVERY_PYTHON(launch, a_command_is_sampled_and_gives_its_status)
{
    struct outcome outcome = pyframetop(RECORD, interpreter, "-c", SPIN_THEN("raise SystemExit(7)"));

    cr_expect_eq(outcome.status, 7, "%s", outcome.err);
    cr_expect_gt(folded_count(read_file(scratch("out.folded")), "^<module> \\(<string>:5\\);spin"), 0);
}

Test(launch, death_by_a_signal_is_128_more)
{
    cr_expect_eq(
        pyframetop(RECORD, any_python(), "-c", SPIN_THEN("import os; os.kill(os.getpid(), 9)")).status, 137);
    cr_expect_gt(folded_count(read_file(scratch("out.folded")), "spin"), 0);
}

Test(launch, its_input_and_output_are_its_own)
{
    struct child *top = start_pyframetop("--", any_python(), "-c", SPIN_THEN("print(input().upper())"));

    send_line(top, "echo");

    struct outcome outcome = finish(top);
    cr_expect_str_eq(outcome.out, "ECHO\n");
    expect_contains(outcome.err, "spin (<string>:");
}

Test(launch, it_inherits_no_signal_settings_limits_or_descriptors_of_ours)
{
    const char *show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd";

    cr_expect_str_eq(
        run(WORDS("prlimit", "--nofile=512:", built("pyframetop"), RECORD, "sh", "-c", show)).out,
        run(WORDS("prlimit", "--nofile=512:", "sh", "-c", show)).out);
}

Test(launch, a_signal_to_us_reaches_it_once)
{
    const char *program = "import os, signal, sys\n"
                          "signal.signal(signal.SIGTERM, lambda *_: os.write(1, b'term\\n'))\n" SPIN
                          "print('ready', flush=True); sys.stdin.read(); sys.exit(3)";
    struct child *profiler = start_ready(WORDS(built("pyframetop"), RECORD, any_python(), "-c", program));

    kill(profiler->pid, SIGTERM);
    cr_expect_str_eq(read_line(profiler), "term");

    struct outcome outcome = finish(profiler);
    cr_expect_str_eq(outcome.out, "");
    cr_expect_eq(outcome.status, 3);
    cr_expect_gt(folded_count(read_file(scratch("out.folded")), "spin"), 0);
}

Test(launch, it_keeps_the_signals_that_were_ignored)
{
    const char *ignore = "trap '' HUP INT TERM PIPE USR1;", *show = "grep SigIgn /proc/self/status";

    cr_expect_str_eq(in_shell(format("%s $P record -o out.folded -- %s", ignore, show)).out,
                     in_shell(format("%s %s", ignore, show)).out);
}

/* Real-time signals queue, so a second one cannot hide in the first. The last tells that all have been passed
 * on. */
Test(launch, a_signal_to_the_whole_group_reaches_it_once)
{
    const char *program =
        "import signal\n"
        "awaited = [signal.SIGRTMIN, signal.SIGRTMIN + 1, signal.SIGALRM, signal.SIGWINCH]\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, awaited)\n"
        "print('ready', flush=True)\n"
        "while True: print(awaited.index(signal.sigwait(awaited)), flush=True)";
    struct child *profiler =
        start_in_own_group(WORDS(built("pyframetop"), RECORD, any_python(), "-c", program));

    read_line(profiler);
    /* The first, to it alone, is passed on only when it is ready for one to the group. */
    for (int round = 0; round < 5; round++) {
        kill(round % 2 ? -profiler->pid : profiler->pid, SIGRTMIN);
        cr_expect_str_eq(read_line(profiler), "0");
        kill(profiler->pid, SIGRTMIN + 1);
        cr_assert_str_eq(read_line(profiler), "1");
    }
    kill(profiler->pid, SIGALRM);
    cr_expect_str_eq(read_line(profiler), "2");
    kill(profiler->pid, SIGWINCH);
    cr_expect_str_eq(read_line(profiler), "3");
    kill(profiler->pid, SIGTERM);
    cr_expect_eq(finish(profiler).status, 128 + SIGTERM);
}

Test(launch, one_that_reads_the_terminal_from_the_background_stops_the_job)
{
    tmux_start(80, 24);
    type_line(format("set -b; $P record -o out.folded -- %s -c 'print(input().upper())' &", any_python()));
    await_screen("Stopped");
    type_line("fg");
    await_screen("fg\\n.*record");
    type_line("heard");
    await_screen("^HEARD$");
}

Test(launch, it_runs_to_its_end_after_the_duration)
{
    struct outcome outcome =
        pyframetop("-d", "100ms", "--", any_python(), "-c", SPIN_THEN("print('end'); raise SystemExit(4)"));

    cr_expect_str_eq(outcome.out, "end\n");
    cr_expect_eq(outcome.status, 4);
}

Test(launch, one_that_is_not_python_still_gives_its_status)
{
    struct outcome outcome = pyframetop(RECORD, "sh", "-c", "sleep 0.1; exit 5");

    cr_expect_eq(outcome.status, 5);
    expect_contains(outcome.err, "no samples");
}

Test(launch, failures_have_the_statuses_of_a_shell)
{
    write_file(scratch("script.py"), "");
    cr_expect_eq(pyframetop(RECORD, "no-such-command").status, 127);
    cr_expect_eq(pyframetop(RECORD, scratch("script.py")).status, 126);
    cr_expect_eq(pyframetop("record", "-r", "0", "--", "true").status, 125);
    cr_expect_eq(pyframetop(RECORD, python("pypy"), "-c", SPIN).status, 125);
}
