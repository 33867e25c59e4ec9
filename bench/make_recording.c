/* make_recording SAMPLES STACKS [SEED] > FILE: a large made-up recording, for timing conversions.
 * The stacks share their roots as a program's do, but follow each other at random, so no run is longer than
 * one sample and little compresses. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "formats/formats.h"

enum {
    FUNCTIONS = 5000,
    LINES = 4, /* sampled in each function */
    THREADS = 4,
    MIN_DEPTH = 10,
    MAX_DEPTH = 50,
    MAX_NEW_FRAMES = 6,
};

static void add_frames(struct profile *profile)
{
    for (int function = 0; function < FUNCTIONS; function++) {
        g_autofree char *name = g_strdup_printf("Handler%d.method_%d", function / 10, function % 10);
        g_autofree char *path =
            g_strdup_printf("/srv/app/package%d/module%d.py", function / 500, function / 20);
        struct frame frame = {.name = name,
                              .path = path,
                              .file = path + strlen("/srv/app/"),
                              .first_line = function % 20 * 30 + 1};

        for (frame.line = frame.first_line + 1; frame.line <= frame.first_line + LINES; frame.line++)
            profile_intern_frame(profile, &frame);
    }
}

/* Each new stack branches off near the end of an old one. */
static void add_stacks(struct profile *profile, uint32_t count, GRand *random)
{
    frame_id frames[MAX_DEPTH];

    for (uint32_t known; (known = profile_stack_count(profile)) < count;) {
        struct stack old =
            known ? profile_stack(profile, g_rand_int_range(random, 0, known)) : (struct stack){0};
        int wanted = known ? (int)old.depth + g_rand_int_range(random, -3, 4) : (MIN_DEPTH + MAX_DEPTH) / 2;
        uint32_t depth = CLAMP(wanted, MIN_DEPTH, MAX_DEPTH);
        uint32_t fork = depth - g_rand_int_range(random, 1, MAX_NEW_FRAMES + 1);

        for (uint32_t i = 0; i < depth; i++)
            frames[i] = i < MIN(fork, old.depth) ? old.frames[i]
                                                 : (frame_id)g_rand_int_range(random, 0, FUNCTIONS * LINES);
        profile_intern_stack(profile, (struct stack){frames, depth});
    }
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: make_recording SAMPLES STACKS [SEED] > FILE\n", stderr);
        return 2;
    }

    uint32_t samples = strtoul(argv[1], NULL, 10), stacks = MAX(strtoul(argv[2], NULL, 10), 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(argc > 3 ? strtoul(argv[3], NULL, 10) : 1);
    g_autoptr(Profile) profile = profile_new();

    add_frames(profile);
    add_stacks(profile, stacks, random);
    for (int i = 0; i < THREADS; i++)
        profile_intern_thread(profile,
                              &(struct profile_thread){.pid = 100, .tid = 100 + i, .name = "Worker"});
    for (uint32_t i = 0; i < samples; i++)
        profile_add_sample(profile,
                           &(struct sample){
                               .time = i / THREADS * NS_PER_MS + g_rand_int_range(random, 0, NS_PER_MS / 2),
                               .count = 1,
                               .thread = i % THREADS,
                               .stack = i < stacks ? i : (stack_id)g_rand_int_range(random, 0, stacks),
                               .state = STATE_RUNNING | (i % THREADS ? 0 : STATE_HOLDS_GIL),
                           });
    *profile_facts(profile) = (struct run_facts){
        .duration = samples / THREADS * NS_PER_MS, .period = NS_PER_MS, .ticks = samples / THREADS};
    pprof_write(&(struct document){.profile = profile, .selection = &(struct selection){0}}, stdout);
    return fclose(stdout) != 0;
}
