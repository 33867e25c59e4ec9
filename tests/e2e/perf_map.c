#include <unistd.h>

#include "support/faults.h"
#include "support/jit.h"

#define CALLER "^<module>;\\w+;(\\w+;)?call_forever;"

static char map_path[64], real_path[64];

static void remove_map(void)
{
    unlink(map_path);
    unlink(real_path);
}

TestSuite(perf_map, .fini = remove_map);

static struct child *owning_map(struct child *target)
{
    remove_map();
    g_snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", target->pid);
    g_snprintf(real_path, sizeof real_path, "/tmp/perf-%d.map.real", target->pid);
    return target;
}

static struct child *start_scenario(const char *scenario)
{
    return owning_map(start_target(python("system"), "generated.py", scenario));
}

static struct outcome expect_stack(const char *scenario, const char *pattern)
{
    struct child *target = start_scenario(scenario);
    struct outcome outcome = record_names(target, NO_OPTIONS);

    expect_among(outcome.out, "", pattern, 99);
    kill(target->pid, SIGKILL);
    return outcome;
}

static void expect_leaf_everywhere(const char *scenario)
{
    struct child *target = start_scenario(scenario);
    struct outcome recorded = record_names(target, NO_OPTIONS);

    expect_among(recorded.out, "", CALLER "count down_\\[j]$", 99);
    expect_contains(recorded.err, "JIT code: perf map\n");
    expect_contains(recorded.err, "% JIT code");
    expect_among(record_names(target, WORDS("--native")).out, "",
                 ";call_forever;.*ffi_call.*;count down_\\[j]$", 99);
    expect_contains(pyframetop("top", "-p", target->pid_text, "-d", "0.3").out, "count down_[j]");
    expect_contains(pyframetop("dump", "-p", target->pid_text).out, "    count down_[j]\n    call_forever (");
    expect_contains(pyframetop("dump", "-jp", target->pid_text).out,
                    "{\"kind\": \"jit\", \"name\": \"count down\"");
}

Test(perf_map, names_the_leaf_of_a_thread_that_holds_the_gil)
{
    expect_leaf_everywhere("held");
}

Test(perf_map, names_the_leaf_of_a_thread_that_has_released_the_gil)
{
    expect_leaf_everywhere("released");
}

Test(perf_map, works_in_a_second_thread)
{
    expect_stack("in_thread", ";Thread.run;released;count_down;call_forever;count down_\\[j]$");
}

Test(perf_map, reads_a_file_as_people_save_it)
{
    expect_stack("untidy", CALLER "count down_\\[j]$");
}

Test(perf_map, reads_a_million_lines)
{
    expect_stack("million", CALLER "count down_\\[j]$");
}

Test(perf_map, a_jitdump_serves_in_its_place)
{
    struct child *target = start_target(python("system"), "generated.py", "dumped", scratch(""));

    expect_among(record_names(target, NO_OPTIONS).out, "", CALLER "count down_\\[j]$", 99);
    expect_contains(pyframetop("dump", "-p", target->pid_text).out, "    count down (loop.toy:7)_[j]\n");
}

Test(perf_map, holds_back_a_half_written_line)
{
    struct child *target = start_scenario("half_written");

    expect_among(record_names(target, NO_OPTIONS).out, "", CALLER "\\[unknown jit code]$", 99);
    write_file(map_path, format("%sown\n", read_file(map_path)));
    expect_among(record_names(target, NO_OPTIONS).out, "", CALLER "count down_\\[j]$", 99);
}

Test(perf_map, code_that_nothing_names_is_unknown)
{
    expect_stack("unnamed", CALLER "\\[unknown jit code]$");
}

Test(perf_map, passes_over_what_an_earlier_process_left)
{
    expect_stack("stale", CALLER "\\[unknown jit code]$");
}

static void expect_not_read(const char *scenario, const char *cause)
{
    expect_contains(expect_stack(scenario, CALLER "\\[unknown jit code]$").err, cause);
}

Test(perf_map, refuses_links_and_special_files)
{
    expect_not_read("symlink", ".map is not read: it is a link");
    expect_not_read("hard_link", ".map is not read: it is a hard link");
    expect_not_read("fifo", ".map is not read: it is not a regular file");
}

Test(perf_map, refuses_the_file_of_another_user)
{
    if (geteuid() != 0)
        cr_skip_test("only root can give a file away");
    expect_not_read("foreign", ".map is not read: it belongs to user 12345");
}

static void expect_names_of_the_moment(const char *scenario)
{
    const char *folded = record_names(start_scenario(scenario), NO_OPTIONS).out;

    expect_among(folded, ";first;for_", ";first;for_first__\\[j]$", 100);
    expect_among(folded, ";second;for_", ";second;for_second_\\[j]$", 100);
}

Test(perf_map, a_reused_address_has_the_name_of_the_moment)
{
    expect_names_of_the_moment("reused");
}

Test(perf_map, follows_a_truncated_file)
{
    expect_names_of_the_moment("truncated");
}

Test(perf_map, follows_a_replaced_file)
{
    expect_names_of_the_moment("replaced");
}

/* Only the call that is under way when a run ends is never announced. */
Test(perf_map, names_code_that_is_announced_after_it_ran)
{
    expect_among(record_names(start_scenario("late"), NO_OPTIONS).out, "", ";late;count down_\\[j]$", 70);
}

Test(perf_map, notices_a_jit_that_starts_during_the_run)
{
    struct child *target = start_scenario("appears");
    struct child *profiler =
        start_pyframetop("record", "-p", target->pid_text, "-r", "1000", "-o", recording());

    await_samples();
    await_gain("appears", 200);
    send_line(target, "");
    await_gain("count down", 1200);
    finish_recording(profiler, "count down");
    expect_among(report(recording(), "-f", "folded"), "", ";count down_\\[j]$", 98);
}

Test(perf_map, notices_a_jit_in_whose_first_code_the_thread_sleeps)
{
    struct child *target = start_scenario("appears_asleep");
    struct child *profiler = start_pyframetop("record", "-p", target->pid_text, "-o", recording());

    await_samples();
    send_line(target, "");
    await_gain("outer", 20);
    finish_recording(profiler, "outer");
    cr_expect_geq(folded_count(report(recording(), "-i", "-f", "folded"), "appears_asleep [^;]*;outer_\\[j]"),
                  20);
}

Test(perf_map, generated_code_calls_and_is_called)
{
    expect_stack("nested", CALLER "outer_\\[j];inner_\\[j]$");
    expect_stack("calls_back", CALLER "outer_\\[j];in_python$");
    expect_among(record_names(start_scenario("sleeps"), WORDS("--idle")).out, "", CALLER "outer_\\[j]$", 99);
}

Test(perf_map, claims_inlining_only_as_far_as_it_is_known)
{
    expect_stack("between_safepoints", CALLER "a_\\[j];b_\\[i];c_\\[i];\\[inlined: unknown]$");
    expect_stack("between_plain_safepoints", CALLER "a_\\[j];\\[inlined: unknown]$");
    expect_stack("operator", CALLER "ptr::operator->_\\[j];get_\\[i]$");
}

Test(perf_map, another_file_can_be_named)
{
    const char *path = scratch("names");
    struct child *target =
        start_ready(WORDS(python("system"), "tests/targets/generated.py", "released", path));

    expect_among(record_names(target, WORDS("--perf-map", path)).out, "", CALLER "count down_\\[j]$", 99);
    expect_contains(pyframetop("dump", "-p", target->pid_text, "--perf-map", scratch("none")).err,
                    "cannot read the perf map");
    expect_contains(pyframetop("dump", "-p", target->pid_text, "--perf-map", "/tmp").err,
                    "not a regular file");
    expect_contains(pyframetop("dump", "-p", target->pid_text, "--nonblocking").out, "call_forever");
}

Test(perf_map, names_the_methods_of_a_jvm)
{
    struct child *target = owning_map(start_target(python("system"), "java.py"));

    cr_assert_eq(run(WORDS("jcmd", target->pid_text, "Compiler.perfmap")).status, 0);

    const char *folded = record_names(target, NO_OPTIONS).out;
    expect_among(folded, "_\\[j]|unknown jit", "^<module>;main;factor;.*_\\[j]$", 99);
    expect_among(folded, "", ";factor;StubRoutines_\\[j];[^;]*isProbablePrime[^;]*;[^;]*primeToCertainty",
                 95);
}

Test(perf_map, the_example_shows_its_kernels)
{
    struct child *target = owning_map(start(WORDS(python("system"), "examples/tiny_jit.py", "60")));

    while (access(map_path, F_OK) != 0)
        g_usleep(1000);

    const char *folded = record_names(target, NO_OPTIONS).out;
    expect_among(folded, "", "^<module>;main;sum_of_(squares|octics)_\\[j]", 95);
    expect_among(folded, "octics", ";horner_\\[i]$", 50);
}

Test(perf_map, the_user_can_name_a_compiler)
{
    struct child *target = start_scenario("compiles");
    const char *const patterns[] = {"generate", "gener*", "generated.py:generate"};

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        struct outcome outcome =
            record_names(target, WORDS("--jit-compiler", "other", "--jit-compiler", patterns[i]));

        expect_among(outcome.out, "", "^<module>;compiles;\\[jit compile];generate$", 99);
        expect_contains(outcome.err, "% JIT compile");
    }
}

Test(perf_map, the_split_covers_a_run_whose_profile_is_replaced)
{
    struct child *target = start_scenario("thirds");
    const char *err = pyframetop("record", "-p", target->pid_text, "-r", "500", "-d", "6", "--every", "1s",
                                 "--jit-compiler", "generate", "-o", scratch("%t.folded"))
                          .err;
    const char *const kinds[] = {"interpreted or native", "JIT code", "JIT compile"};

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        cr_expect(g_regex_match_simple(format(" [2-4]\\d\\.\\d%% %s", kinds[i]), err, 0, 0), "%s", err);
}
