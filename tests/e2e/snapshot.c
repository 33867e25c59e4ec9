/* snapshot and --hang-timeout, on real programs. */
#include <jansson.h>
#include <signal.h>
#include <unistd.h>

#include "compare/summary_file.h"
#include "support/profiles.h"
#include "support/pythons.h"

#define GATED "tests/targets/gated.py"
#define SNAPSHOT "snapshot", "-o", scratch("s.json")

static struct summary *open_snapshot(const char *name)
{
    const char *text = read_file(scratch(name));
    struct summary *summary = summary_parse(text, strlen(text), NULL);

    cr_assert_not_null(summary, "%s", text);
    return summary;
}

static double own_time(const struct summary *summary, const char *key, enum clock_kind clock)
{
    cr_assert_neq(summary_find(summary, key), NO_FUNCTION, "%s", key);
    return summary_mean(summary, summary_find(summary, key), clock, EXTENT_OWN);
}

Test(snapshot, a_regression_in_another_checkout_fails_the_check)
{
    const char *moved = scratch("gated.py");

    write_file(moved, format("\n\n\n%s", read_file(GATED)));
    output_of(pyframetop("snapshot", "--runs", "3", "-o", scratch("old.json"), "--", any_python(), GATED,
                         "0.2", "secret"));
    output_of(pyframetop(SNAPSHOT, "--runs", "3", "--recording", scratch("run.pb.gz"), "--", any_python(),
                         moved, "0.8"));

    struct outcome outcome = pyframetop("check", scratch("old.json"), scratch("s.json"));
    cr_expect_eq(outcome.status, 1, "%s", outcome.out);
    expect_contains(outcome.out, "REGRESSION  parse (gated.py)\n");
    expect_contains(outcome.out, "called from main (gated.py)\n");
    cr_expect_null(strstr(outcome.out, "REGRESSION  main"));
    cr_expect_not(g_regex_match_simple("[\"( ]/|\\.py:|0x|secret", read_file(scratch("old.json")), 0, 0));
    expect_contains(report(scratch("run.pb.gz")), "parse (gated.py:");
}

Test(snapshot, the_recording_of_several_runs_counts_as_their_mean)
{
    output_of(pyframetop(SNAPSHOT, "--runs", "4", "--recording", scratch("run.pb.gz"), "--", any_python(),
                         "-c", "import time\ndef rest(): time.sleep(0.5)\nrest()"));
    output_of(pyframetop("snapshot", "-o", scratch("mean.json"), "--from", scratch("run.pb.gz")));

    g_autoptr(Summary) runs = open_snapshot("s.json"), mean = open_snapshot("mean.json");
    cr_expect_float_eq(own_time(mean, "rest (<string>)", CLOCK_WALL) /
                           own_time(runs, "rest (<string>)", CLOCK_WALL),
                       1, 0.5);
}

Test(snapshot, cpu_time_is_the_programs_own_beside_a_busy_neighbour)
{
    const char *cpu = evaluate(any_python(), "min(__import__('os').sched_getaffinity(0))");

    start_ready(WORDS("taskset", "-c", cpu, any_python(), "-uc", "print()\nwhile True: pass"));
    output_of(pyframetop(SNAPSHOT, "--", "taskset", "-c", cpu, any_python(), GATED, "1.2"));

    g_autoptr(Summary) summary = open_snapshot("s.json");
    cr_expect_gt(summary_run(summary, 0)->elapsed, 3200);
    cr_expect_float_eq(own_time(summary, "parse (gated.py)", CLOCK_CPU), 1200, 300);
    cr_expect_lt(own_time(summary, "wait (gated.py)", CLOCK_CPU), 80);
    cr_expect_gt(own_time(summary, "wait (gated.py)", CLOCK_WALL), 400);
}

Test(snapshot, takes_stretches_of_a_running_process_and_joins_files)
{
    struct child *target =
        start_ready(WORDS(any_python(), "-uc", "def spin():\n print()\n while True: pass\nspin()"));
    struct profile *example = example_profile();
    double compiling = 2e-6 * (double)facts_sample_time(profile_facts(example));

    output_of(pyframetop(SNAPSHOT, "-p", target->pid_text, "-d", "300ms", "--runs", "2"));
    output_of(pyframetop(SNAPSHOT, "--from", scratch("s.json"), "--from", save(example, "run.pb.gz")));

    g_autoptr(Summary) summary = open_snapshot("s.json");
    cr_expect_eq(summary->runs->len, 3);
    cr_expect_gt(own_time(summary, "spin (<string>)", CLOCK_CPU), 0);
    cr_expect_float_eq(own_time(summary, "[jit compile]", CLOCK_CPU), compiling / 3, 0.5);
}

Test(snapshot, a_run_that_fails_spares_the_baseline)
{
    const char *fails_second =
        SPIN "import os, sys\nif os.path.exists(sys.argv[1]): sys.exit(3)\nopen(sys.argv[1], 'w')";
    /* Only by the signal: one that met it in its shutdown would die of it. */
    const char *ends_well = "import signal, sys\nsignal.signal(15, lambda *_: sys.exit(0))\n" SPIN
                            "print()\nwhile True: time.sleep(0.01)";

    write_file(scratch("s.json"), "baseline");
    cr_expect_eq(
        pyframetop(SNAPSHOT, "--runs", "3", "--", any_python(), "-c", fails_second, scratch("ran")).status,
        3);
    cr_expect_eq(pyframetop(SNAPSHOT, "--", "true").status, 125);
    cr_expect_eq(pyframetop(SNAPSHOT, "--", "no-such-command").status, 127);

    struct child *profiler =
        start_ready(WORDS(built("pyframetop"), SNAPSHOT, "--", any_python(), "-uc", ends_well));
    kill(profiler->pid, SIGTERM);
    cr_expect_eq(finish(profiler).status, 125);
    expect_text(read_file(scratch("s.json")), "baseline");
}

Test(snapshot, a_stretch_that_is_cut_short_spares_the_baseline)
{
    write_file(scratch("s.json"), "baseline");
    for (int ends_target = 0; ends_target < 2; ends_target++) {
        struct child *target = start_ready(WORDS(any_python(), "-uc", "print()\nwhile True: pass"));
        struct child *profiler = start_pyframetop(SNAPSHOT, "-p", target->pid_text, "-d", "1m");

        await_attached(profiler);
        kill(ends_target ? target->pid : profiler->pid, SIGTERM);
        expect_refusal(finish(profiler), "run 1 of 1 was cut short");
        expect_text(read_file(scratch("s.json")), "baseline");
    }
}

Test(snapshot, every_run_starts_as_the_first_did)
{
    const char *show =
        "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd; exec \"$0\" -c \"$1\"";
    const char *once = run(WORDS("prlimit", "--nofile=512:", "sh", "-c", show, any_python(), "")).out;

    expect_text(output_of(run(WORDS("prlimit", "--nofile=512:", built("pyframetop"), SNAPSHOT, "--runs", "2",
                                    "--", "sh", "-c", show, any_python(), SPIN))),
                format("%s%s", once, once));
}

/* The grandchild is in a session of its own, and deaf to SIGTERM. */
static const char hangs[] =
    "import os, signal, subprocess, sys, time\n"
    "def stuck(): subprocess.run(['sh', '-c', '\"$0\" -uc \"$1\"; true', sys.executable, sys.argv[1]])\n"
    "stuck()";
static const char deaf[] =
    "import os, signal, time\nos.setsid(); signal.signal(15, signal.SIG_IGN); print(os.getpid())\n"
    "def deaf(): time.sleep(60)\ndeaf()";

Test(hang, prints_every_process_keeps_the_profile_and_ends_them_all)
{
    struct outcome outcome = pyframetop("record", "--hang-timeout", "3", "-i", "-o", scratch("p.folded"),
                                        "--", any_python(), "-c", hangs, deaf);
    g_autofree char *status = NULL;

    cr_expect_eq(outcome.status, 124);
    expect_contains(outcome.err, "stuck (<string>:2)");
    expect_contains(outcome.err, "deaf (<string>:3)");
    cr_expect_gt(folded_count(read_file(scratch("p.folded")), "stuck"), 0);
    g_file_get_contents(format("/proc/%ld/status", strtol(outcome.out, NULL, 10)), &status, NULL, NULL);
    cr_expect(!status || strstr(status, "zombie"));
}

Test(hang, a_snapshot_goes_beside_the_baseline_also_after_the_duration)
{
    write_file(scratch("s.json"), "baseline");
    cr_expect_eq(
        pyframetop(SNAPSHOT, "-d", "1.5", "--hang-timeout", "2", "--", any_python(), "-c", "while True: pass")
            .status,
        124);
    expect_text(read_file(scratch("s.json")), "baseline");
    expect_contains(read_file(scratch("s.json.hung")), "<module> (<string>)");
}

Test(hang, a_command_that_ends_in_time_is_left_alone)
{
    cr_expect_eq(pyframetop("--hang-timeout", "1m", "--", any_python(), "-c", "raise SystemExit(7)").status,
                 7);
    cr_expect_eq(
        pyframetop(SNAPSHOT, "--hang-timeout", "1m", "--", any_python(), "-c", "raise SystemExit(124)")
            .status,
        124);
    cr_expect_not(g_file_test(scratch("s.json.hung"), G_FILE_TEST_EXISTS));
    expect_refusal(pyframetop("--hang-timeout", "1m", "-p", format("%d", getpid())),
                   "only a command that we start");
}
