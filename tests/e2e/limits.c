/* The limits on input. Past one it is refused or cut within a cap on memory and time, without files of
 * gigabytes. */
#include <unistd.h>

#include "formats/load.h"
#include "support/native.h"
#include "support/profiles.h"

Test(limits, a_pipe_that_never_ends_is_refused)
{
    expect_refusal(in_shell("cat /dev/zero | $P report -"), "more than 1 GiB came through the pipe");
}

Test(limits, tables_that_outgrow_their_file_are_refused)
{
    /* These two bytes are an empty Function, which takes a hundred in memory. */
    expect_refusal(in_shell("yes '*' | tr '\\n' '\\0' | head -c 30M | $P report -"),
                   "its tables take more than 1 GiB");
}

Test(limits, samples_and_stacks_together_have_4_gib)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GError) error = NULL;

    /* Nothing touches these samples, so they take only addresses. */
    profile_keep_samples(profile, ((UINT64_C(4) << 30) - 1) / sizeof(struct sample));
    cr_expect(load_has_room(profile, NULL));
    profile_intern_stack(profile, (struct stack){0});
    cr_assert_not(load_has_room(profile, &error));
    expect_contains(error->message, "more than 4 GiB");
}

static const char *made_by(const char *script)
{
    cr_assert_eq(in_shell(format("{ %s; } >input", script)).status, 0);
    return scratch("input");
}

#define FRAMES(count) "yes 'f;' | head -n " #count " | tr -d '\\n'; echo 'g 1'"

Test(limits, of_profiles)
{
    cr_expect_eq(capped(64, 2, "report", made_by(FRAMES(99999)), "-f", "folded").status, 0);
    expect_refusal(capped(64, 2, "report", made_by(FRAMES(100000))), "more than 100000 frames");
    expect_refusal(capped(192, 2, "report", made_by("head -c 40M /dev/zero | tr '\\0' f")),
                   "more than 32 MiB");
    expect_refusal(capped(256, 5, "report",
                          made_by("yes 'fffffffffffffff 1' | head -c 32M | gzip -9 >part; for i in {1..100}; "
                                  "do cat part; done")),
                   "expands more than 300-fold");
}

Test(limits, of_snapshots_and_budgets)
{
    const char *snapshot = "tests/recordings/v1-snapshot.json";

    cr_assert_eq(truncate(made_by("printf '{\"format\":%300s'"), INT64_C(64) << 30), 0);
    expect_refusal(capped(256, 2, "diff", snapshot, scratch("input")), "may have 64 MiB");
    expect_refusal(capped(64, 2, "check", snapshot, "--budgets", scratch("input")), "may have 1 MiB");
    expect_refusal(capped(64, 2, "check", snapshot, "--budgets", made_by("yes 'a<1s' | head -n 1001")),
                   "may be 1000 budgets");
    expect_refusal(capped(64, 2, "diff", snapshot, made_by("printf '{\"a\":'; yes [ | head -c 1M")),
                   "is damaged");
}

static const char *complaints_of_map(const char *path, int megabytes)
{
    const struct child *target = start_ready(WORDS(any_python(), "-uc", "print(); input()"));
    struct outcome outcome = capped(megabytes, 10, "dump", "-p", target->pid_text, "--perf-map", path);

    cr_expect_eq(outcome.status, 0, "%s", outcome.err);
    return outcome.err;
}

Test(limits, of_a_perf_map)
{
    expect_contains(complaints_of_map(made_by("yes '1 0 a' | head -n 8400000"), 256),
                    "over 8,388,608 entries");
    cr_assert_eq(truncate(made_by("true"), INT64_C(64) << 30), 0);
    expect_contains(complaints_of_map(scratch("input"), 256), "over 1 GiB");
}

/* Ranges that overlap and hide none of the others. */
Test(limits, a_perf_map_takes_linear_time)
{
    cr_expect_str_empty(complaints_of_map(made_by("seq -f '%.0f 1000000 a' 60000"), 256));
}

Test(limits, of_objects_registered_for_gdb)
{
    const struct child *target = start_calling(
        build_library("libregistry.so", "tests/targets/native/registry.c"), "run_generated_code");
    struct outcome outcome = capped(512, 10, "dump", "-p", target->pid_text);

    cr_expect_eq(outcome.status, 0, "%s", outcome.err);
    expect_contains(outcome.out, "drive (");
}

/* Without a build id, a debug file is told by the checksum of all of it. */
Test(limits, of_a_debug_file)
{
    const char *library = build_library("libshapes.so", SHAPES_SOURCE, "-Wl,--build-id=none"),
               *debug_file = scratch("shapes.debug");

    must_run(WORDS("objcopy", "--only-keep-debug", library, debug_file));
    must_run(WORDS("objcopy", "--strip-debug", "--add-gnu-debuglink", debug_file, library));
    cr_assert_eq(truncate(debug_file, INT64_C(1) << 40), 0);
    expect_contains(capped(256, 5, "dump", "-np", start_calling(library, "spin_inlined")->pid_text).out,
                    "drive (");
}

/* Found by fuzzing. */
Test(limits, a_message_quotes_whole_characters)
{
    const char *snapshot = "tests/recordings/v1-snapshot.json";
    g_autoptr(GString) name = g_string_new("x");

    for (int i = 0; i < 300; i++)
        g_string_append(name, "é");

    g_autoptr(GString) damaged = g_string_new(read_file(snapshot));
    g_string_replace(damaged, "\"functions\": {",
                     format("\"functions\": {\"%s\": {\"own_cpu\": 1},", name->str), 1);
    write_file(scratch("damaged.json"), damaged->str);

    struct outcome outcomes[] = {pyframetop("check", snapshot, "--budget", name->str),
                                 pyframetop("diff", snapshot, scratch("damaged.json"))};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        expect_refusal(outcomes[i], "xéé");
        cr_expect(g_utf8_validate(outcomes[i].err, -1, NULL) && !strstr(outcomes[i].err, name->str));
    }
}

/* Found by fuzzing: both added 0 to a null pointer. */
Test(limits, nothing_is_a_valid_amount)
{
    g_autoptr(Profile) profile = profile_new();
    struct cursor empty = cursor_over(NULL, 0);
    size_t count;

    cr_expect(profile_samples(profile, &count) && !count);
    cr_expect(!cursor_take(&empty, 0) && !empty.overrun);
}
