/* What `record` leaves behind, however it ends. */
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/faults.h"
#include "support/profiles.h"
#include "support/pythons.h"

static struct child *start_busy(const char *sleepers)
{
    return start_target(any_python(), "busy_and_asleep.py", sleepers);
}

static void wait_for_file(const char *path)
{
    while (!g_file_test(path, G_FILE_TEST_EXISTS))
        g_usleep(10000);
}

static long count_in(const char *file, const char *pattern)
{
    return folded_count(report(file, "-i", "-f", "folded"), pattern);
}

static void wait_for_ticks(const char *recording, uint64_t ticks)
{
    wait_for_file(recording);
    while (facts_of(recording).ticks < ticks)
        g_usleep(50000);
}

Test(record, every_output_holds_the_same_samples)
{
    const char *recording = scratch("run.pb.gz"), *folded = scratch("run.folded");
    struct outcome outcome =
        pyframetop("record", "-p", start_busy("1")->pid_text, "-d", "2.5", "-i", "-o", recording, "-o",
                   folded, "-o", scratch("run.txt"), "-o", scratch("run.speedscope.json"));
    long samples = folded_count(read_file(folded), "");

    output_of(outcome);
    expect_contains(outcome.err, format(" %ld samples", samples));
    cr_expect_gt(folded_count(read_file(folded), "spin"), 100);
    expect_text(report(recording, "-i", "-f", "folded"), read_file(folded));
    expect_contains(read_file(scratch("run.txt")), format("Samples    %ld ", samples));
    cr_expect_eq(folded_count(report(recording, "-f", "folded"), "doze"), 0);
    expect_text(pyframetop("report", recording).err, "");
}

Test(record, writes_a_page_by_default_and_keeps_secrets_out)
{
    struct outcome outcome = in_shell(format(
        "echo hello | TOKEN=hunter2 $P record -- %s -c 'print(input())\n" SPIN "exit(7)' hunter2; echo $?; "
        "TOKEN=hunter2 $P record -o run.pb.gz -- %s -c '" SPIN "' hunter2; "
        "ls | grep -cE '^pyframetop-[0-9]+-[0-9]{8}T[0-9]{6}Z.html$'; zcat -f *.html "
        "run.pb.gz | grep -c hunter2",
        any_python(), any_python()));

    expect_text(outcome.out, "hello\n7\n1\n0\n");
}

static void expect_finished_after(int signal)
{
    const char *recording = scratch(format("%d.pb.gz", signal)),
               *folded = scratch(format("%d.folded", signal));
    struct child *target = start_busy("1");
    struct child *recorder =
        start_pyframetop("record", "-p", target->pid_text, "-o", recording, "-o", folded);

    wait_for_ticks(recording, 50);
    kill(signal == SIGKILL ? target->pid : recorder->pid, signal);
    output_of(finish(recorder));
    cr_expect_gt(folded_count(read_file(folded), "spin"), 30);

    struct outcome again = pyframetop("report", recording, "-f", "folded");

    expect_text(again.out, read_file(folded));
    expect_text(again.err, "");
    kill(target->pid, SIGKILL);
}

Test(record, signals_and_the_death_of_the_target_finish_every_output)
{
    expect_finished_after(SIGINT);
    expect_finished_after(SIGTERM);
    expect_finished_after(SIGHUP);
    expect_finished_after(SIGKILL);
}

Test(record, a_killed_run_opens_with_its_sleeping_threads)
{
    const char *recording = scratch("run.pb.gz");
    struct child *recorder = start_pyframetop("record", "-p", start_busy("1")->pid_text, "-o", recording);

    wait_for_ticks(recording, 300);
    kill(recorder->pid, SIGKILL);
    finish(recorder);
    expect_contains(pyframetop("report", recording).err, "was cut short");
    cr_expect_gt(count_in(recording, "spin"), 150);
    cr_expect_eq(count_in(recording, "doze"), (long)facts_of(recording).ticks);
}

Test(record, a_full_disk_ends_the_run_and_leaves_what_fitted)
{
    /* The limit cuts a write short, and then fails the next, as a full disk does. */
    expect_refusal(in_shell(format("ulimit -f 2; $P record -p %d -o run.pb.gz", start_busy("1")->pid)),
                   "cannot write run.pb.gz: File too large");
    cr_expect_gt(count_in(scratch("run.pb.gz"), "spin"), 0);
}

Test(record, sigusr1_writes_what_there_is_and_goes_on)
{
    const char *folded = scratch("run.folded"), *recording = scratch("run.pb.gz");
    struct child *recorder =
        start_pyframetop("record", "-p", start_busy("1")->pid_text, "-i", "-o", folded, "-o", recording);

    wait_for_file(recording);
    kill(recorder->pid, SIGUSR1);
    wait_for_file(folded);

    long early = folded_count(read_file(folded), "");

    wait_for_ticks(recording, facts_of(recording).ticks + 1);
    kill(recorder->pid, SIGTERM);

    const char *summary = finish(recorder).err;

    cr_expect_gt(early, 0);
    cr_expect_gt(folded_count(read_file(folded), ""), early);
    expect_contains(summary, format(" %ld samples", folded_count(read_file(folded), "")));
}

Test(record, every_leaves_no_gap_and_keep_bounds_the_files)
{
    const char *pid = start_busy("1")->pid_text;
    struct outcome outcome =
        pyframetop("record", "-p", pid, "-d", "3.5", "--every", "1", "-o", scratch("all-%p-%t.pb.gz"));
    int64_t next_start = 0;
    long samples = 0;
    glob_t files;

    cr_assert_eq(glob(scratch(format("all-%s-*Z.pb.gz", pid)), 0, NULL, &files), 0, "%s", outcome.err);
    cr_expect_eq(files.gl_pathc, 4);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct run_facts facts = facts_of(files.gl_pathv[i]);

        cr_expect(!i || facts.start == next_start);
        cr_expect_eq(count_in(files.gl_pathv[i], "doze"), (long)facts.ticks);
        next_start = facts.start + facts.duration;
        samples += count_in(files.gl_pathv[i], "");
    }
    globfree(&files);
    expect_contains(outcome.err, format(" %ld samples", samples));
    expect_text(
        in_shell(
            format("touch k-20000101T000000Z.txt; $P record -p %s -d 3.5 --every 1 --keep 2 -o k-%%t.txt; "
                   "ls k-* | wc -l; ls k-2000*",
                   pid))
            .out,
        "3\nk-20000101T000000Z.txt\n");
}

Test(record, a_suspension_is_nobodys_time)
{
    struct child *recorder = start_recording(start_busy("1")->pid, false);

    await_samples();
    suspend(recorder);
    g_usleep(2 * G_USEC_PER_SEC);
    kill(recorder->pid, SIGCONT);
    finish_recording(recorder, "spin");

    struct run_facts facts = facts_of(recording());
    cr_expect_lt(facts_sample_time(&facts) * (int64_t)facts.ticks, facts.duration - 3 * NS_PER_S / 2);
}

Test(record, a_recording_that_is_deleted_meanwhile_is_put_back)
{
    const char *recording = scratch("out/run.pb.gz");
    struct stat status;

    cr_assert_eq(mkdir(scratch("out"), 0700), 0);

    struct child *recorder = start_pyframetop("record", "-p", start_busy("1")->pid_text, "-o", recording);
    wait_for_ticks(recording, 50);
    cr_assert(chmod(recording, 0640) == 0 && unlink(recording) == 0 && rmdir(scratch("out")) == 0);
    kill(recorder->pid, SIGINT);

    struct outcome outcome = finish(recorder);
    expect_contains(outcome.err, format(" %ld samples", count_in(recording, "")));
    cr_expect(stat(recording, &status) == 0 && (status.st_mode & 0777) == 0640);
}

Test(record, a_failed_run_spares_old_files)
{
    write_file(scratch("old.pb.gz"), "old");
    write_file(scratch("old.svg"), "old");
    expect_refusal(in_shell("$P record -p $$ -o old.pb.gz -o old.svg; exit $?"), "Python");
    cr_expect_eq(in_shell("$P record -o old.pb.gz -o old.svg -- ./missing").status, 127);
    expect_contains(in_shell("$P record -o old.pb.gz -o old.svg -- sleep 1.2").err, "nothing was written");
    expect_text(in_shell("cat old.*; ls -A | grep -v stderr").out, "oldoldold.pb.gz\nold.svg\n");
}

Test(record, refuses_bad_outputs_before_it_starts_a_command)
{
    static const char *const cases[][2] = {
        {"-o missing/run.svg", "Create the directory"},
        {"-f text -o .", "Is a directory"},
        {"-o run.xyz", "implies no format"},
        {"-o a.svg -o a.svg", "given twice"},
        {"--every 1 -o run.svg", "Put %t in the name"},
        {"--every 10ms", "at least 1s"},
        {"--keep 2", "needs --every"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = in_shell(format("$P record %s -- echo started", cases[i][0]));

        cr_expect_eq(outcome.status, 125);
        expect_text(outcome.out, "");
        expect_contains(outcome.err, cases[i][1]);
    }
}

Test(record, writes_down_a_pipe)
{
    int pid = start_busy("1")->pid;
    const char *folded =
        output_of(in_shell(format("$P record -p %d -d 1 -f pprof -o - | $P report - -f folded", pid)));

    cr_expect_gt(folded_count(folded, "spin"), 20);
    cr_expect_gt(
        folded_count(output_of(in_shell(format("$P record -p %d -d 1 -f folded -o -", pid))), "spin"), 20);
    expect_contains(in_shell(format("$P record -p %d -f pprof -o - | true", pid)).err, "Broken pipe");
}

/* A named pipe that is full, and that the test holds open without reading. */
static const char *stalled_pipe(const char *name)
{
    static const char block[PIPE_BUF];
    const char *path = scratch(name);

    cr_assert_eq(mkfifo(path, 0600), 0);

    int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

    while (write(fd, block, sizeof block) > 0)
        continue;
    return path;
}

static void wait_until_stalled(const struct child *recorder)
{
    while (!strstr(read_file(recorder->err_path), "waiting for the reader"))
        g_usleep(50000);
}

Test(record, a_second_signal_gives_up_stalled_pipes_and_finishes_the_files)
{
    const char *recording = scratch("run.pb.gz"), *folded = scratch("run.folded");
    struct child *recorder =
        start_pyframetop("record", "-p", start_busy("1")->pid_text, "-i", "-o", recording, "-o",
                         stalled_pipe("pipe.pb.gz"), "-o", stalled_pipe("pipe.txt"), "-o", folded);

    wait_for_file(recording);
    kill(recorder->pid, SIGINT);
    wait_until_stalled(recorder);
    kill(recorder->pid, SIGINT);
    expect_refusal(finish(recorder), "pipe.pb.gz: Operation canceled. Its reader had stalled");

    struct outcome again = pyframetop("report", recording, "-i", "-f", "folded");

    cr_expect_gt(folded_count(again.out, ""), 0);
    expect_text(again.out, read_file(folded));
    expect_text(again.err, "");
}

Test(record, the_signal_that_gives_up_a_pipe_reaches_the_command)
{
    const char *recording = scratch("run.pb.gz");
    const char *script =
        "import signal, time\n"
        "def first(*_): signal.signal(signal.SIGTERM, lambda *_: exit(print('second'))); print('first')\n"
        "signal.signal(signal.SIGTERM, first); print('ready')\n"
        "while True: time.sleep(0.01)";
    struct child *recorder = start_pyframetop("record", "-o", stalled_pipe("pipe.txt"), "-o", recording, "--",
                                              any_python(), "-uc", script);

    expect_text(read_line(recorder), "ready");
    wait_for_file(recording);
    kill(recorder->pid, SIGTERM);
    expect_text(read_line(recorder), "first");
    wait_until_stalled(recorder);
    kill(recorder->pid, SIGTERM);
    expect_text(read_line(recorder), "second");
    cr_expect_eq(finish(recorder).status, 125);
}

Test(record, a_signal_gives_up_a_stalled_standard_error)
{
    const char *recording = scratch("run.pb.gz"), *folded = scratch("run.folded");
    struct child *recorder =
        start(WORDS("sh", "-c", "exec \"$@\" 2>\"$0\"", stalled_pipe("errors"), built("pyframetop"), "record",
                    "-p", start_busy("1")->pid_text, "-i", "-o", recording, "-o", folded));

    wait_for_file(recording);
    kill(recorder->pid, SIGTERM);
    wait_for_file(folded);
    kill(recorder->pid, SIGTERM);
    cr_expect_eq(finish(recorder).status, 0);
    cr_expect_eq(count_in(recording, ""), folded_count(read_file(folded), ""));
}

Test(record, stops_sampling_when_32_mib_wait_for_a_pipe)
{
    /* Each stack brings 400 kB of new names. */
    struct child *target = start_ready(WORDS(any_python(), "-uc",
                                             "import itertools, time\n"
                                             "print('ready')\n"
                                             "call = lambda: time.sleep(0.02)\n"
                                             "for n in itertools.count(1):\n"
                                             "    name, scope = 'f%d' % n + 'x' * 4000, {'inner': call}\n"
                                             "    exec('def %s(): inner()' % name, scope)\n"
                                             "    call = scope[name]\n"
                                             "    if n % 100 == 0: call(); call = lambda: time.sleep(0.02)"));
    struct child *recorder =
        start_pyframetop("record", "-p", target->pid_text, "-o", stalled_pipe("pipe.pb.gz"));

    wait_until_stalled(recorder);
    kill(recorder->pid, SIGTERM);
    expect_refusal(finish(recorder), "the output cannot keep up");
}
