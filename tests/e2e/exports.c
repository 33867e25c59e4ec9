/* Each format in the hands of the program that it is for. */
#include <jansson.h>

#include "base/clock.h"
#include "support/browser.h"
#include "support/profiles.h"

enum {
    DEPTH = 5000
};

static void expect_match(const char *text, const char *pattern)
{
    cr_expect(g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0), "'%s' is not in:\n%.3000s", pattern,
              text);
}

static struct profile *awkward_profile(void)
{
    return profile_of_names(WORDS("esc\x1b[31mred", "semi;colon", "new\nline",
                                  "</script><script>MARK=1</script>", "quo\"te'\\&", "\u51fd\u6570\U0001F40D",
                                  "sur\xed\xb2\x80gate", "(1) fn=x", keep(g_strnfill(5000, 'L'))));
}

static struct profile *deep_profile(void)
{
    const char **names = keep(g_new0(char *, DEPTH + 1));

    for (int i = 0; i < DEPTH; i++)
        names[i] = format("f%d", i);
    return profile_of_names(names);
}

#define pprof(...) output_of(run(WORDS(consumer("pprof"), __VA_ARGS__)))

Test(exports, go_tool_pprof_reads_times_labels_and_facts)
{
    const char *file = save(example_profile(), "run.pb.gz"), *top = pprof("-top", file);

    expect_contains(top, "Type: cpu");
    expect_contains(top, "python: 3.13.1\njits: numba\n");
    expect_contains(top, "of 310ms total");
    expect_match(top, "190ms .* 270ms .* work$");
    expect_match(top, "50ms .* 50ms .* helper_\\[i\\]$");
    expect_match(pprof("-top", "-lines", file), " 0 .* 50ms .* work /srv/app.py:13$");
    expect_contains(pprof("-top", "-sample_index=wall", file), "of 470ms total");
    expect_contains(pprof("-top", "-sample_index=gil", file), "of 270ms total");
    expect_contains(pprof("-top", "-sample_index=samples", "-tagfocus=thread=Worker", file),
                    "accounting for 20,");
    expect_contains(pprof("-top", "-tagfocus=time=100ms:159ms", file), "accounting for 100ms,");
}

Test(exports, go_tool_pprof_reads_a_live_recording_and_we_read_its_files)
{
    const char *file = scratch("run.pb.gz"), *rewritten = scratch("go.pprof");

    output_of(pyframetop("record", "-p", start_target(any_python(), "busy_and_asleep.py")->pid_text, "-d",
                         "2.2", "-o", file));
    expect_contains(pprof("-top", "-sample_index=samples", file),
                    format("of %ld total", folded_count(report(file, "-i", "-f", "folded"), "")));

    const char *example = save(example_profile(), "example.pb.gz");

    pprof("-proto", format("-output=%s", rewritten), example);

    g_autoptr(GString) expected = g_string_new(EXAMPLE_FOLDED);

    g_string_replace(expected, "(app.py", "(/srv/app.py", 0);
    expect_text(report(rewritten, "-f", "folded"), expected->str);
    expect_contains(report(rewritten), "0.050 s  JIT code");
    cr_expect_null(strchr(pprof("-traces", "-lines", save(awkward_profile(), "names.pb.gz")), '\x1b'));
}

Test(exports, callgrind_annotate_agrees)
{
    const char *file = save(example_profile(), "run.callgrind");
    struct outcome own = run(WORDS("callgrind_annotate", "--auto=no", "--threshold=100", file));
    const char *total = output_of(run(WORDS("callgrind_annotate", "--auto=no", "--inclusive=yes", file)));

    expect_text(own.err, "");
    expect_match(own.out, "^31 \\(100.0%\\)  PROGRAM TOTALS$");
    expect_match(own.out, "^19 .* /srv/app.py:work \\(app.py:10\\)$");
    expect_match(own.out, "^ 5 .*:helper_\\[i\\]$");
    expect_match(total, "^31 .* /srv/app.py:main ");
    expect_match(total, "^27 .* /srv/app.py:work ");

    struct outcome names = run(WORDS("callgrind_annotate", "--auto=no", "--inclusive=yes", "--threshold=100",
                                     save(awkward_profile(), "names.callgrind")));

    expect_text(names.err, "");
    expect_contains(names.out, "new\\nline:new\\nline (");
    expect_contains(names.out, "(1) fn=x:(1) fn=x (");
}

/* The rows of speedscope's table of functions, for each thread. */
static const char *in_speedscope(struct profile *profile, const char *name)
{
    browser_require();
    return output_of(run(WORDS("node", "tests/browser/speedscope.js", save(profile, name))));
}

Test(exports, speedscope_reads_its_own_format_and_traces)
{
    const char *const names[] = {"run.speedscope.json", "run.trace.json"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *table = in_speedscope(example_profile(), names[i]);

        expect_match(table, "^150.00ms .* 120.00ms .* work \\(app.py:12\\)$");
        expect_match(table, "^50.00ms .* 50.00ms .* helper_\\[i\\]$");
        expect_match(table, "^40.00ms .* 40.00ms .* dot \\(libblas.so\\)$");
        expect_match(table, "^70.00ms .* 70.00ms .* work \\(app.py:12\\)$");
    }
    expect_contains(in_speedscope(awkward_profile(), names[0]), "</script><script>MARK=1</script> (");
}

/* The Firefox Profiler's own code, which keeps a loaded profile in a process of its own until it is stopped.
 */
static const char *in_firefox_profiler(const char *file, const char *commands)
{
    static int sessions; /* the last one's process may still be clearing up */
    /* `load` gives that process only half a second to come up, and then leaves it to do so. */
    const char *script = format(
        "q() { \"$NODE\" node_modules/.bin/profiler-cli \"$@\" --session one; }; trap 'q stop' EXIT; set -e; "
        "q load \"$0\" || for _ in {1..50}; do q status && break; sleep 0.2; done; %s",
        commands);

    return output_of(run(WORDS("env", format("NODE=%s", consumer("node")), "PROFILER_CLI_NO_SYMBOLICATE=1",
                               format("PROFILER_CLI_SESSION_DIR=%s", scratch(format("%d", sessions++))),
                               "bash", "-c", script, file)));
}

Test(exports, the_firefox_profiler_agrees)
{
    const char *file = save(example_profile(), "run.firefox.json");
    const char *text = in_firefox_profiler(file, "q profile info; q thread select t-0; q thread samples");

    expect_contains(text, "3 threads across 2 processes");
    expect_contains(text, "work - total: 20 ");
    expect_contains(text, "helper_[i] - self: 5 ");
    expect_match(text, "JIT code .* 5 +25.0%");
    expect_match(text, "GC .* 3 +15.0%");
    expect_contains(in_firefox_profiler(file, "q thread select t-1; q thread samples"), "dot - total: 4 ");
    expect_contains(
        in_firefox_profiler(file, "q thread select t-0; q zoom push 0.035,0.125; q thread samples"),
        "work - total: 9 ");
    expect_contains(in_firefox_profiler(save(awkward_profile(), "names.firefox.json"), "q thread samples"),
                    "esc\\x1b[31mred - total: 1 ");
}

/* The slices of a trace must nest and never go back in time. Returns the greatest depth. */
static size_t check_slices(const char *path, size_t *slices)
{
    json_auto_t *trace = json_load_file(path, 0, NULL);
    size_t index, depth = 0, deepest = 0;
    json_int_t last = 0;
    json_t *event;

    *slices = 0;
    json_array_foreach(json_object_get(trace, "traceEvents"), index, event)
    {
        char phase = *json_string_value(json_object_get(event, "ph"));
        json_int_t time = json_integer_value(json_object_get(event, "ts"));

        cr_assert(phase == 'M' ? !depth : time >= last && (phase == 'B' || depth));
        depth += (phase == 'B') - (phase == 'E');
        *slices += phase == 'B';
        deepest = MAX(deepest, depth);
        last = time;
    }
    cr_expect_eq(depth, 0);
    return deepest;
}

static void expect_whole(struct profile *(*make)(void), size_t depth)
{
    const char *const names[] = {"a.folded",          "a.txt",          "a.callgrind",
                                 "a.speedscope.json", "a.firefox.json", "a.trace.json"};
    size_t slices, separators = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *text = read_file(save(make(), names[i]));

        cr_expect(g_utf8_validate(text, -1, NULL) && !strchr(text, '\x1b') && !strstr(text, "new\nline"),
                  "%s", names[i]);
    }
    for (const char *at = read_file(scratch("a.folded")); *at; at++)
        separators += *at == ';' || *at == '\n';

    json_auto_t *speedscope = json_load_file(scratch("a.speedscope.json"), 0, NULL);
    json_auto_t *firefox = json_load_file(scratch("a.firefox.json"), 0, NULL);
    json_t *stack = NULL, *frames = NULL;

    json_unpack(speedscope, "{s:[{s:[o]}]}", "profiles", "samples", &stack);
    json_unpack(firefox, "{s:{s:{s:o}}}", "shared", "stackTable", "frame", &frames);
    cr_expect_eq(separators, depth);
    cr_expect_eq(json_array_size(stack), depth);
    cr_expect_eq(json_array_size(frames), depth);
    cr_expect_eq(check_slices(scratch("a.trace.json"), &slices), depth);
}

Test(exports, awkward_names_and_deep_stacks_stay_whole)
{
    expect_whole(awkward_profile, 9);
    expect_whole(deep_profile, DEPTH);
}

Test(exports, a_trace_of_too_many_slices_keeps_the_long_ones)
{
    struct profile *profile = deep_profile();
    stack_id root = profile_intern_stack(profile, (struct stack){profile_stack(profile, 0).frames, 1});
    size_t slices;

    for (int i = 1; i <= 500; i++)
        profile_add_sample(profile, &(struct sample){.time = i * NS_PER_MS,
                                                     .count = i == 500 ? 2 : 1,
                                                     .stack = i % 2 ? root : 0,
                                                     .state = STATE_RUNNING});
    cr_expect_eq(check_slices(save(profile, "a.trace.json"), &slices), DEPTH);
    cr_expect_eq(slices, DEPTH);
    expect_contains(read_file(scratch("a.trace.json")), "without slices under 2 samples");
}
