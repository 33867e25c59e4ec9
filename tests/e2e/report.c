/* Selecting, merging and reading, through the command line. */
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/hosts.h"
#include "support/profiles.h"

static const char *example(void)
{
    return save(example_profile(), "example.pb.gz");
}

#define samples_in(...) folded_count(report("-f", "folded", __VA_ARGS__), "")

Test(report, selects_by_state_thread_and_process)
{
    const char *file = example();

    expect_text(report(file, "-f", "raw"), EXAMPLE_FOLDED);
    cr_expect_eq(samples_in(file, "--idle"), 47);
    cr_expect_eq(samples_in(file, "--gil"), 27);
    cr_expect_eq(samples_in(file, "--thread", "42"), 4);
    cr_expect_eq(samples_in(file, "--thread", "Work*", "-i"), 20);
    cr_expect_eq(samples_in(file, "--thread", "MainThread", "--thread", "43"), 27);
    cr_expect_eq(samples_in(file, "--pid", "41"), 24);
    expect_contains(pyframetop("report", file, "--thread", "nobody").err, "no samples");
}

Test(report, cuts_runs_at_the_ends_of_a_time_range)
{
    const char *file = example();

    expect_text(
        report(file, "-f", "folded", "--thread", "41", "--from", "70ms", "--to", "120ms"),
        "main (app.py:5);work (app.py:12) 3\nmain (app.py:5);work (app.py:13);kernel_[j];helper_[i] 2\n");
    for (int ms = 1; ms < 220; ms += 37)
        cr_expect_eq(samples_in(file, "-i", "--to", format("%dms", ms)) +
                         samples_in(file, "-i", "--from", format("%dms", ms)),
                     47);
}

Test(report, focuses_and_ignores)
{
    const char *file = example();

    cr_expect_eq(samples_in(file, "--focus", "^work"), 27);
    cr_expect_eq(samples_in(file, "--focus", "libblas", "--focus", "_\\[j\\]"), 9);
    cr_expect_eq(samples_in(file, "--focus", "app.py:12", "--ignore", "\\[gc"), 19);
    cr_expect_eq(samples_in(file, "--focus", "(?i)^WORK", "--ignore", "(?i)none", "--ignore", "WORK"), 27);
    expect_refusal(pyframetop("report", file, "--focus", "("), "--focus takes a regular expression");
}

Test(report, groups_by_function_and_thread)
{
    expect_text(
        report(example(), "-f", "folded", "-F", "-t", "--ignore", "gc|jit|dot"),
        "process 41;thread (41): MainThread;main (app.py:1);work (app.py:10) 10\n"
        "process 41;thread (41): MainThread;main (app.py:1);work (app.py:10);kernel_[j];helper_[i] 5\n"
        "process 43;thread (43);main (app.py:1);work (app.py:10);work (app.py:10) 7\n");
}

Test(report, text_has_kinds_functions_lines_and_a_tree)
{
    const char *text = report(example(), "-i");

    expect_contains(text,
                    "Python     3.13.1\nJITs       numba\nEval hook  hook (libhook.so)\nSamples    47 ");
    expect_contains(text, "  36.2%     0.170 s  interpreted\n  10.6%     0.050 s  JIT code\n"
                          "   4.3%     0.020 s  JIT compile\n   8.5%     0.040 s  native\n"
                          "   6.4%     0.030 s  GC\n  34.0%     0.160 s  waiting\n");
    /* Recursion counts once in a total. */
    expect_contains(text, "  40.4%     0.190 s   57.4%     0.270 s  work (app.py:10)\n");
    expect_contains(text, "  40.4%     0.190 s   46.8%     0.220 s  work (app.py:12)\n");
    expect_contains(
        text,
        "  66.0%     0.310 s    0.0%  main (app.py:1)\n  53.2%     0.250 s   21.3%   work (app.py:10)\n");
}

Test(report, does_not_call_unseen_native_code_interpreted)
{
    struct profile *profile = example_profile();

    profile_facts(profile)->native = false;

    const char *file = save(profile, "plain.pb.gz");
    expect_contains(report(file), " s  interpreted or native\n");
    expect_contains(report(file, "-f", "html"), "\"interpreted or native\"");
    expect_contains(pyframetop("top", file).out, "Time: interpreted or native ");
}

Test(report, merges_along_the_wall_clock)
{
    struct profile *later = example_profile();

    profile_facts(later)->start += 3600 * NS_PER_S;
    g_strlcpy(profile_facts(later)->jits, "numba, pyjion", sizeof profile_facts(later)->jits);

    const char *first = example(), *second = save(later, "later.pb.gz"), *both = scratch("both.pb.gz");

    report(second, first, "-o", both);
    cr_expect_eq(samples_in(both), 62);
    expect_text(report(both, "-f", "folded", "--from", "1h"), EXAMPLE_FOLDED);
    expect_contains(report(both), "numba, pyjion\n");
    expect_contains(report(both), " 0.340 s  interpreted"); /* the hour between them is nobody's time */
}

Test(report, weighs_different_rates_by_time)
{
    struct profile *fast = profile_of_names(WORDS("fast"));
    const char *folded = report(example(), save(fast, "fast.pb.gz"), "-f", "folded");

    cr_expect_eq(folded_count(folded, "^main"), 310);
    cr_expect_eq(folded_count(folded, "^fast"), 1);
}

Test(report, weighs_by_the_rates_that_were_reached_in_any_order)
{
    struct profile *halved = example_profile();
    const char *counts = scratch("counts.folded");

    profile_facts(halved)->duration *= 2;
    write_file(counts, "other 7\n");

    const char *full = example(), *half = save(halved, "half.pb.gz");
    cr_expect_eq(samples_in(full, half), 3 * 31);
    cr_expect_eq(samples_in(counts, half, full), 3 * 31 + 7);
}

Test(report, replacing_anothers_file_keeps_it_open_to_the_group)
{
    const char *shared = scratch("team/out.txt");
    struct stat status;

    need_root();
    cr_assert(mkdir(scratch("team"), 0) == 0 && chmod(scratch("team"), 0777) == 0);
    write_file(shared, "old");
    write_file(scratch("in.folded"), "work 1\n");
    cr_assert(chown(shared, 0, 65534) == 0 && chmod(shared, 0664) == 0 &&
              chmod(scratch("in.folded"), 0644) == 0);
    look_as_ordinary_user();
    output_of(look("report", scratch("in.folded"), "-o", shared));
    cr_expect(stat(shared, &status) == 0 && (status.st_mode & 0777) == 0664);
    expect_contains(read_file(shared), "work");
}

Test(report, folded_input_keeps_labels_kinds_and_threads)
{
    const char *file = example(), *folded = scratch("threads.folded");

    report(file, "-t", "-o", folded);
    expect_text(report(folded, "-t", "-f", "folded"), read_file(folded));
    expect_text(report(folded, "-f", "folded"), EXAMPLE_FOLDED);
    cr_expect_eq(samples_in(folded, "--thread", "Worker"), 4);
    expect_contains(report(folded),
                    "17  interpreted\n  16.1%           5  JIT code\n   6.5%           2  JIT compile\n"
                    "  12.9%           4  native\n   9.7%           3  GC\n");
    report(folded, "-o", scratch("again.pb.gz"));
    expect_text(report(scratch("again.pb.gz"), "-t", "-f", "folded"), read_file(folded));
    expect_refusal(pyframetop("report", folded, "--from", "1"), "no times");
    expect_refusal(pyframetop("report", folded, "--gil"), "Leave out --gil");
}

Test(report, reads_folded_stacks_however_they_were_saved)
{
    const char *const variants[] = {
        "a;b c 2\na 1\n",
        "\357\273\277a;b c 2\r\na 1\r\n",
        "a;b c 2\ra 1",
        "# title\n\na;b c\t2  \n \n\na   1.0\n",
        "a;b c 1\na 1\nnever 0\na;b c; 1\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        write_file(scratch("in"), variants[i]);
        expect_text(report(scratch("in"), "-f", "folded"), "a 1\na;b c 2\n");
    }
    expect_text(output_of(in_shell("gzip <in | $P report - -f folded")), "a 1\na;b c 2\n");
    expect_text(output_of(in_shell("echo 'a 9000000000' | $P report - -f folded")), "a 9000000000\n");
}

Test(report, reads_what_py_spy_writes)
{
    const char *spy = consumer("py-spy"), *file = scratch("spy.txt");
    struct child *target = start_target(python("3.13"), "busy_and_asleep.py");

    output_of(
        run(WORDS(spy, "record", "-p", target->pid_text, "-d", "1", "-i", "-t", "-f", "raw", "-o", file)));
    cr_expect_eq(samples_in(file), folded_count(read_file(file), ""));
    cr_expect_eq(samples_in(file, "--thread", "sleeper*"), folded_count(read_file(file), "doze"));
    cr_expect_gt(samples_in(file, "--focus", "^spin \\(busy_and_asleep.py:\\d+\\)$"), 0);
    expect_contains(report(file), "100.0%");
    cr_expect_null(strstr(report(file), "native"));
}

Test(report, top_tells_how_to_start_a_script)
{
    expect_refusal(pyframetop("top", "app.py"), "pyframetop -- python app.py");
}

Test(report, names_what_is_wrong_with_a_file)
{
    static const char *const cases[][2] = {
        {"true", "No such file"},
        {"mkdir in", "Is a directory"},
        {": >in", "is empty"},
        {"printf 'a 1\\nb\\n' >in", "line 2 does not end in a space and a number"},
        {"echo 'a -1' >in", "line 1 does not end"},
        {"echo 'a 1.5' >in", "whole numbers"},
        {"echo 'a 1e30' >in", "up to 2^40"},
        {"echo 'a 1' | iconv -t UTF-16 >in", "UTF-16"},
        {"$P report example.pb.gz -f speedscope -o in", "Give a recording, a pprof file or folded stacks"},
        {"$P report example.pb.gz -f html -o in", "'record -o run.pb.gz' makes a recording"},
        {"$P report example.pb.gz -f flamegraph -o in", "cannot be read back"},
        {"$P snapshot --from example.pb.gz -o in 2>/dev/null", "it is a snapshot"},
        {"cp /bin/true in", "not a profile"},
        {"head -c 60 example.pb.gz >in", "truncated"},
        {"seq -f 'f%g 1' 9999 | gzip | head -c 9000 >in", "truncated"},
        {"{ head -c -8 example.pb.gz; echo 1234567; } >in", "damaged"},
        {"cat example.pb.gz example.pb.gz >in", "Name them one by one"},
        {"printf '\\300\\076\\002' >in", "Upgrade"},
        {"head -c 50M /dev/zero | gzip >in", "not a profile"},
        {"yes '' | head -c 50M | gzip >in", "expands more than 300-fold"},
        {"head -c 40M /dev/zero | tr '\\0' a >in", "line of more than 32 MiB"},
        {"{ yes a | head -100001 | tr '\\n' ';'; echo ' 1'; } >in", "more than 100000 frames"},
    };

    example();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_refusal(in_shell(format("rm -rf in; %s; $P report in", cases[i][0])), cases[i][1]);
}

Test(report, opens_recordings_of_version_1)
{
    const char *const names[] = {"tests/recordings/v1", "tests/recordings/v1-killed"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect_text(report(format("%s.pb.gz", names[i]), "-i", "-t", "-f", "folded"),
                    read_file(format("%s.folded", names[i])));
    expect_contains(report("tests/recordings/v1.pb.gz"), "Python     3.11.2\n");
}

Test(report, chooses_formats_by_option_and_suffix)
{
    example();
    output_of(in_shell(
        "$P report example.pb.gz -o a.FOLDED -o b -o c.txt -f raw; $P report example.pb.gz -o d.txt -f raw"));
    expect_text(read_file(scratch("a.FOLDED")), EXAMPLE_FOLDED);
    expect_text(read_file(scratch("b")), EXAMPLE_FOLDED);
    expect_contains(read_file(scratch("c.txt")), "Time by kind");
    expect_text(read_file(scratch("d.txt")), EXAMPLE_FOLDED);
    expect_refusal(in_shell("$P report example.pb.gz -o a.json"), ".speedscope.json");
    expect_refusal(in_shell("$P report example.pb.gz -f svg"), "flamegraph");
}

Test(report, never_leaves_a_worse_file)
{
    example();
    write_file(scratch("old.html"), "old");
    expect_refusal(in_shell("$P report missing -o old.html"), "missing");
    expect_refusal(in_shell("ulimit -f 1; $P report example.pb.gz -o old.html"), "File too large");
    expect_refusal(in_shell("$P report example.pb.gz -o ./example.pb.gz"), "both read and written");
    expect_refusal(in_shell("$P report example.pb.gz -o /dev/full"), "No space left");
    expect_text(read_file(scratch("old.html")), "old");
    expect_text(in_shell("ls -A | grep -v stderr").out, "example.pb.gz\nold.html\n");
}

Test(report, keeps_links_modes_pipes_and_redirections)
{
    example();
    expect_text(output_of(in_shell("R=\"$P report example.pb.gz -f folded -o\"; umask 022; "
                                   "touch real; chmod 640 real; ln -s real link; $R link; "
                                   "mkfifo pipe; cat pipe >piped & $R pipe; wait; "
                                   "echo first >log; $R /dev/stdout >>log; stat -c %A real link pipe")),
                "-rw-r-----\nlrwxrwxrwx\nprw-r--r--\n");
    expect_text(read_file(scratch("real")), EXAMPLE_FOLDED);
    expect_text(read_file(scratch("piped")), EXAMPLE_FOLDED);
    expect_text(read_file(scratch("log")), "first\n" EXAMPLE_FOLDED);
}
