/* check and diff, on made-up snapshots. */
#include <jansson.h>

#include "support/browser.h"
#include "support/profiles.h"
#include "support/pythons.h"
#include "support/summaries.h"

#define PARSE "main (app.py);load (app.py);parse (app.py)"
#define VERSION_1 "tests/recordings/v1-snapshot.json"

static const char *with_parse(const char *name, int time, struct simulation how)
{
    return simulated_file(name, format("%s" PARSE " %d\n", background(), time), how);
}

#define OLD with_parse("old.json", 300, (struct simulation){0})
#define SAME with_parse("same.json", 300, (struct simulation){0})
#define SLOW with_parse("slow.json", 600, (struct simulation){0})

static const char *expect_status(struct outcome outcome, int status, const char *part)
{
    cr_expect_eq(outcome.status, status, "%d: %s%s", outcome.status, outcome.out, outcome.err);
    expect_contains(outcome.out, part);
    return outcome.out;
}

Test(check, names_the_function_with_its_path_and_no_caller)
{
    const char *text = expect_status(pyframetop("check", OLD, SLOW), 1, "REGRESSION  parse (app.py)\n");
    json_auto_t *result = parse_json(expect_status(pyframetop("check", "--json", OLD, SLOW), 1, "\"fail\""));
    double before, after, low, high;
    const char *path[3];

    expect_contains(text,
                    "called from load (app.py)\n           from main (app.py)\n\nFAILED: 1 regression\n");
    cr_assert_eq(json_unpack(result, "{s[{sF sF s[FF] s[sss!]}!]}", "regressions", "before_ms", &before,
                             "after_ms", &after, "added_ms_interval", &low, &high, "path", &path[0], &path[1],
                             &path[2]),
                 0);
    cr_expect_float_eq(before, 300, 25);
    cr_expect_float_eq(after, 600, 35);
    cr_expect(low < 300 && 300 < high && high - low < 100);
    expect_text(format("%s;%s;%s", path[0], path[1], path[2]), PARSE);
}

Test(check, passes_the_same_code_faster_code_and_what_is_under_the_thresholds)
{
    expect_status(pyframetop("check", "--strict", "--absolute", OLD, SAME), 0, "PASSED");
    expect_status(pyframetop("check", SLOW, OLD), 0, "PASSED");
    expect_status(pyframetop("check", "--threshold", "150%", OLD, SLOW), 0, "PASSED");
    expect_status(pyframetop("check", "--min-share", "20", OLD, SLOW), 0, "PASSED");
    expect_refusal(pyframetop("check", "--threshold", "0.1", OLD, SLOW), "takes a percentage");
}

Test(check, a_slower_runner_is_said_and_fails_only_with_absolute)
{
    const char *slower = with_parse("new.json", 300, (struct simulation){.slowness = 1.5});

    expect_status(pyframetop("check", OLD, slower), 0, "The new runner is slower throughout");
    expect_status(pyframetop("check", "--absolute", OLD, slower), 1,
                  "SLOWER\n    The program's CPU time went from");
}

Test(check, what_cannot_be_told_is_never_called_clean)
{
    const char *brief = with_parse("brief.json", 300, (struct simulation){.runs = 1, .slowness = 0.05});
    const char *asleep = snapshot_of("asleep.json", "~main 3000\n");

    expect_contains(expect_status(pyframetop("check", brief, brief), 0, "Too few samples to tell"),
                    "runs like these");
    expect_status(pyframetop("check", "--strict", brief, brief), 2,
                  "INCONCLUSIVE: this is not a clean result");
    expect_status(pyframetop("check", OLD, asleep), 0, "no running thread");
    expect_status(pyframetop("check", snapshot_of("a", "f 3000\n"), snapshot_of("b", "f 6000\n")), 0,
                  "cannot be told from a slower runner");
}

Test(check, budgets_need_no_baseline_and_count_a_stack_once)
{
    expect_status(pyframetop("check", VERSION_1, "--budget", "parse*<15%"), 1,
                  "OVER BUDGET  parse*<15%\n    49.5% ");
    expect_status(pyframetop("check", VERSION_1, "--budget", "[jit compile]<2s"), 0,
                  "ok  [jit compile]<2s\n    110 ms ");
    expect_status(pyframetop("check", VERSION_1, "--budget", "next < 100 ms"), 1, "200 ms ");
    expect_status(pyframetop("check", VERSION_1, "--budget", "<module><1m"), 0, "920 ms ");
    expect_status(pyframetop("check", VERSION_1, "--budget", "* (app.py)<1h"), 0, "920 ms ");
    expect_status(pyframetop("check", VERSION_1, "--budget", "fetch<100ms"), 0, "PASSED");
    expect_status(pyframetop("check", VERSION_1, "--budget", "fetch<100ms", "--idle"), 1, "250 ms ");
    expect_status(pyframetop("check", VERSION_1, "--budget", "parse<515ms"), 0, "too few samples");
    expect_status(pyframetop("check", VERSION_1, "--budget", "prase<1s"), 0, "NO MATCH  prase<1s");
    expect_status(pyframetop("check", OLD, SLOW, "--budget", "stage*<50%"), 1,
                  "FAILED: 1 regression, 1 broken budget");
    expect_refusal(pyframetop("check", VERSION_1, "--budget", "parse<15"), "is not a budget");
    expect_refusal(pyframetop("check", VERSION_1), "nothing to check");
}

Test(check, a_budget_adds_up_matches_that_are_too_small_for_the_tree)
{
    g_autoptr(GString) program = g_string_new("main;other 3000\n");

    for (int i = 0; i < 150; i++)
        g_string_append_printf(
            program, "main;load_%d;parse_%d;parse_word;work 30\nmain;send_%d;parser_log;io 10\n", i, i, i);

    const char *file = snapshot_of("small.json", program->str);
    const char *out = expect_status(pyframetop("check", file, "--budget", "parse_*<15%"), 1, "OVER BUDGET");
    cr_expect_float_eq(strtod(strstr(out, "%\n") + 1, NULL), 50, 1.5, "%s", out);
    /* No caller of parser_log or parse_word is large enough to be named, so each may run inside a match. */
    expect_status(pyframetop("check", file, "--strict", "--budget", "parse*<60%"), 2,
                  "too rare for a snapshot");
}

Test(check, a_budget_is_not_decided_by_a_wrapper_that_matches_share_with_others)
{
    g_autoptr(GString) program = g_string_new("main;other 2000\nmain;wrapper;io 5000\n");

    for (int i = 0; i < 60; i++)
        g_string_append_printf(program, "main;parse_%d;wrapper;parse_word;work 50\n", i);
    expect_contains(expect_status(pyframetop("check", snapshot_of("wrapped.json", program->str), "--budget",
                                             "parse_*<45%"),
                                  0, "INCONCLUSIVE"),
                    "too rare");
}

Test(check, a_file_of_budgets_may_come_from_windows)
{
    write_file(scratch("rules"), "\xef\xbb\xbf"
                                 "parse<1s\r\n\r\n# Lexing\r\n\tnext < 5%  # too low\r\n");
    expect_contains(
        expect_status(pyframetop("check", VERSION_1, "--budgets", scratch("rules")), 1, "ok  parse<1s\n"),
        "OVER BUDGET  next < 5%\n");
    write_file(scratch("rules"), "parse<1s\nnext>5%\n");
    expect_refusal(pyframetop("check", VERSION_1, "--budgets", scratch("rules")), "rules, line 2: 'next>5%'");
}

static struct outcome check_edited(const char *from, const char *to)
{
    g_autoptr(GString) text = g_string_new(read_file(VERSION_1));

    cr_assert_gt(g_string_replace(text, from, to, 0), 0);
    write_file(scratch("edited.json"), text->str);
    return pyframetop("check", scratch("edited.json"), VERSION_1);
}

Test(check, an_edited_snapshot_opens_and_a_damaged_one_is_explained)
{
    const char *clean = output_of(pyframetop("check", VERSION_1, VERSION_1));

    expect_text(output_of(check_edited("\n", "\r\n")), clean);
    expect_text(output_of(check_edited("{\n\"format\"", "\xef\xbb\xbf\n{\"note\": 1, \"format\"")), clean);
    expect_refusal(check_edited("\"version\": 1", "\"version\": 2"), "Upgrade pyframetop");
    expect_refusal(check_edited("]\n}\n", ""), "damaged at line");
    expect_refusal(check_edited("\"runs\"", "<<<<<<< HEAD\n\"runs\""), "merge conflict");
    expect_refusal(check_edited("[300,320]", "[300]"), "each run in \"parse (app.py)\"");
    expect_refusal(check_edited("[3, ", "[7, "), "invalid row");
    expect_refusal(check_edited("pyframetop snapshot", "other"), "not a snapshot");
    expect_refusal(pyframetop("check", OLD, SLOW, "-o", OLD), "both read and written");
}

#define ODD_NAME "</td><img src=x>`|\"&@all\033[31m"

Test(check, names_stay_text_in_junit_and_markdown)
{
    const char *new =
        snapshot_of("new.json", format("%s" PARSE " 300\n" PARSE ";" ODD_NAME " 300\n", background()));
    struct outcome outcome = pyframetop("check", OLD, new, "--budget", "x<1s", "--budget", "parse<9s", "-o",
                                        scratch("r.xml"), "-o", scratch("r.md"));
    const char *list_cases = "import sys, xml.etree.ElementTree as tree\n"
                             "for case in tree.parse(sys.argv[1]).iter('testcase'):\n"
                             "    print(case.get('name'), *[child.tag for child in case])";

    cr_expect_eq(outcome.status, 1);
    expect_contains(outcome.err, "\\x1b[31m\n");
    expect_text(output_of(run(WORDS(any_python(), "-c", list_cases, scratch("r.xml")))),
                "</td><img src=x>`|\"&@all\\x1b[31m failure\nx<1s skipped\nparse<9s\n");
    expect_contains(read_file(scratch("r.md")), "| new | `</td><img src=x>\\x60\\x7c\"&@all\\x1b[31m` |\n");
}

Test(diff, compares_recordings_too_and_gives_no_verdict)
{
    const char *recording = save(example_profile(), "run.pb.gz");
    const char *table = output_of(pyframetop("diff", OLD, SLOW));

    cr_expect(
        g_regex_match_simple("function\n +\\d+ ms +\\d+ ms +\\+\\d+% !.* parse \\(app.py\\)\n", table, 0, 0),
        "%s", table);
    cr_expect_null(strstr(table, "FAILED"));
    expect_contains(output_of(pyframetop("diff", recording, recording)), "work (app.py)");
}

Test(diff, the_graph_is_red_where_time_was_added_and_blue_where_it_went)
{
    const char *old =
        snapshot_of("a.json", format("%s" PARSE " 300\nmain (app.py);" ODD_NAME " 300\n", background()));
    const char *new =
        snapshot_of("b.json", format("%s" PARSE " 520\nmain (app.py);" ODD_NAME " 100\n", background()));

    output_of(pyframetop("diff", old, new, "-o", scratch("d.svg"), "-o", scratch("d.html")));
    for (const char *const *name = WORDS("d.svg", "d.html"); *name; name++) {
        struct child *page = browser_open(scratch(*name));

        expect_answer(page, "count g.much-slower", "2");
        expect_answer(page, "count g.much-faster", "1");
        expect_answer(page, "count img", "0");
        expect_contains(browser_do(page, "text g.much-slower > title"), "parse (app.py)");
        browser_do(page, "click g.much-faster");
        expect_answer(page, "count #boxes g", "3");
        browser_close(page);
    }
}
