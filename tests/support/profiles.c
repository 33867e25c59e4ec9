#include "support/profiles.h"

#include "base/clock.h"
#include "formats/load.h"

enum {
    MAIN,
    WORK_12,
    WORK_13,
    KERNEL,
    HELPER,
    DOT,
    GC,
    COMPILE,
    WAIT
};

static void add_example_frames(struct profile *profile)
{
    const struct frame frames[] = {
        [MAIN] = {"main", "app.py", "/srv/app.py", .line = 5, .first_line = 1},
        [WORK_12] = {"work", "app.py", "/srv/app.py", .line = 12, .first_line = 10},
        [WORK_13] = {"work", "app.py", "/srv/app.py", .line = 13, .first_line = 10},
        [KERNEL] = {"kernel", .kind = FRAME_JIT, .jitted = true},
        [HELPER] = {"helper", .kind = FRAME_JIT, .jitted = true, .inlined = true},
        [DOT] = {"dot", .module = "libblas.so", .kind = FRAME_NATIVE},
        [GC] = {MARKER_GC, .kind = FRAME_MARKER},
        [COMPILE] = {MARKER_JIT_COMPILE, .kind = FRAME_MARKER},
        [WAIT] = {"wait", "threading.py", "/usr/lib/threading.py", .line = 300, .first_line = 290},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
        profile_intern_frame(profile, &frames[i]);
}

struct profile *example_profile(void)
{
    enum {
        BUSY = STATE_RUNNING | STATE_HOLDS_GIL
    };
    static const struct profile_thread threads[] = {{41, 41, "MainThread"}, {41, 42, "Worker"}, {43, 43, ""}};
    static const struct {
        uint32_t thread, tick, count, state, depth;
        frame_id frames[4];
    } runs[] = {
        {0, 0, 10, BUSY, 2, {MAIN, WORK_12}},         {0, 10, 5, BUSY, 4, {MAIN, WORK_13, KERNEL, HELPER}},
        {0, 15, 3, BUSY, 3, {MAIN, WORK_12, GC}},     {0, 18, 2, BUSY, 3, {MAIN, COMPILE, WORK_12}},
        {1, 0, 2, STATE_RUNNING, 2, {MAIN, DOT}},     {1, 2, 12, 0, 1, {WAIT}},
        {1, 14, 2, STATE_RUNNING, 2, {MAIN, DOT}},    {1, 16, 4, STATE_WAITS_FOR_GIL, 1, {WAIT}},
        {2, 0, 7, BUSY, 3, {MAIN, WORK_12, WORK_12}},
    };
    struct profile *profile = profile_new();

    add_example_frames(profile);
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        profile_add_sample(profile, &(struct sample){
                                        .time = 10 * NS_PER_MS * runs[i].tick,
                                        .count = runs[i].count,
                                        .thread = profile_intern_thread(profile, &threads[runs[i].thread]),
                                        .stack = profile_intern_stack(
                                            profile, (struct stack){runs[i].frames, runs[i].depth}),
                                        .state = runs[i].state,
                                    });
    *profile_facts(profile) = (struct run_facts){.start = 1700000000 * NS_PER_S,
                                                 .duration = 200 * NS_PER_MS,
                                                 .period = 10 * NS_PER_MS,
                                                 .paused = 400,
                                                 .ticks = 20,
                                                 .dropped = 1,
                                                 .unwind_failures = 2,
                                                 .native = true,
                                                 .python = "3.13.1",
                                                 .jits = "numba",
                                                 .eval_hook = "hook (libhook.so)"};
    return profile;
}

struct profile *profile_of_names(const char *const *names)
{
    struct profile *profile = profile_new();
    uint32_t depth = g_strv_length((char **)names);
    g_autofree frame_id *frames = g_new(frame_id, depth);

    for (uint32_t i = 0; i < depth; i++)
        frames[i] = profile_intern_frame(profile, &(struct frame){names[i], names[i], names[i], .line = 1});
    profile_add_sample(profile,
                       &(struct sample){
                           .count = 1,
                           .thread = profile_intern_thread(profile, &(struct profile_thread){1, 1, names[0]}),
                           .stack = profile_intern_stack(profile, (struct stack){frames, depth}),
                           .state = STATE_RUNNING,
                       });
    *profile_facts(profile) = (struct run_facts){.duration = NS_PER_MS, .period = NS_PER_MS, .ticks = 1};
    return profile;
}

const char *save(struct profile *profile, const char *name)
{
    FILE *file = fopen(scratch(name), "we");

    cr_assert(file);
    format_of_path(name)->write(
        &(struct document){.profile = profile, .selection = &(struct selection){0}, .title = name}, file);
    cr_assert_eq(fclose(file), 0);
    profile_free(profile);
    return scratch(name);
}

struct run_facts facts_of(const char *path)
{
    g_autoptr(Profile) profile = load_path(path, &(struct load){0}, NULL);

    cr_assert(profile, "cannot load %s", path);
    return *profile_facts(profile);
}

const char *output_of(struct outcome outcome)
{
    cr_assert_eq(outcome.status, 0, "status %d: %.2000s", outcome.status, outcome.err);
    return outcome.out;
}

void expect_refusal(struct outcome outcome, const char *part)
{
    cr_expect_eq(outcome.status, 2, "status %d instead of '%s': %s", outcome.status, part, outcome.err);
    expect_contains(outcome.err, part);
}

void expect_text(const char *text, const char *expected)
{
    cr_expect_str_eq(text, expected, "got:\n%.3000s\nexpected:\n%.3000s", text, expected);
}

const char *consumer(const char *name)
{
    const char *program = format("build/consumers/%s", name);
    bool present = g_file_test(program, G_FILE_TEST_EXISTS);

    cr_assert(present || !g_getenv("CI"), "CI needs %s", name);
    if (!present)
        cr_skip_test("%s is not installed", name);
    return program;
}

struct outcome in_shell(const char *script)
{
    return run(WORDS("bash", "-c", format("P=$1; cd \"$2\"; %s", script), "bash",
                     keep(g_canonicalize_filename(built("pyframetop"), NULL)), scratch(".")));
}
