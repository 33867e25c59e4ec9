#include "compare/tally.h"

#include "base/clock.h"
#include "compare/function_key.h"
#include "profile/time_kind.h"

struct weight {
    double time[CLOCKS];
};

struct tally {
    struct summary *summary;
    bool cpu_measured;
    struct run_facts facts; /* at the last call */
    double squares[CLOCKS]; /* the sum of the samples' squared weights */
    GArray *weights;        /* struct weight, by stack */
    GArray *path;           /* the functions of one stack */
    /* The last stack that counted for each function and call, from 1: recursion counts once. */
    GArray *function_marks, *call_marks;
    uint32_t mark;
};

struct tally *tally_new(bool cpu_measured)
{
    struct tally *tally = g_new0(struct tally, 1);

    tally->summary = summary_new(1);
    g_array_set_size(tally->summary->runs, 1);
    tally->cpu_measured = cpu_measured;
    tally->weights = g_array_new(FALSE, TRUE, sizeof(struct weight));
    tally->path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    tally->function_marks = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    tally->call_marks = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    return tally;
}

/* Ticks are dropped while the machine is busy, so a tick's worth is taken afresh for each stretch. */
static double tick_time(const struct tally *tally, const struct run_facts *now)
{
    struct run_facts stretch = facts_since(*now, &tally->facts);

    if (tally->cpu_measured && stretch.ticks)
        return (double)(stretch.duration - stretch.suspended) / stretch.ticks / NS_PER_MS;
    return facts_sample_time(now) ? (double)facts_sample_time(now) / NS_PER_MS : 1;
}

void tally_add(struct tally *tally, const struct profile *profile, size_t first)
{
    double tick = tick_time(tally, profile_read_facts(profile)) / (1 + profile_read_facts(profile)->repeats);
    size_t count;
    const struct sample *samples = profile_samples(profile, &count);

    g_array_set_size(tally->weights, profile_stack_count(profile));
    for (const struct sample *sample = samples + first; sample < samples + count; sample++) {
        bool running = sample->state & STATE_RUNNING, measured = running && tally->cpu_measured;
        double each = measured ? sample->cpu_us / 1000.0 : tick, number = measured ? 1 : sample->count;

        for (int clock = running ? CLOCK_CPU : CLOCK_WALL; clock < CLOCKS; clock++) {
            g_array_index(tally->weights, struct weight, sample->stack).time[clock] += each * number;
            summary_run(tally->summary, 0)->time[clock] += each * number;
            tally->squares[clock] += each * each * number;
        }
    }
    tally->facts = *profile_read_facts(profile);
}

static bool is_first_in_stack(const struct tally *tally, GArray *marks, uint32_t index)
{
    uint32_t *mark = &g_array_index(g_array_set_size(marks, MAX(marks->len, index + 1)), uint32_t, index);
    bool is_first = *mark != tally->mark;

    *mark = tally->mark;
    return is_first;
}

static void add_call(struct tally *tally, uint32_t caller, uint32_t callee, const struct weight *weight)
{
    uint32_t call = summary_intern_call(tally->summary, caller, callee);

    if (is_first_in_stack(tally, tally->call_marks, call))
        summary_call(tally->summary, call)->time += weight->time[CLOCK_WALL];
}

static void add_path(struct tally *tally, const uint32_t *path, uint32_t depth, const struct weight *weight)
{
    struct summary *summary = tally->summary;

    for (uint32_t i = 0, node = 0; i < depth; i++) {
        struct summary_times *times = summary_function(summary, path[i])->runs;
        bool is_first = is_first_in_stack(tally, tally->function_marks, path[i]);

        if (i)
            add_call(tally, path[i - 1], path[i], weight);
        if (i < MAX_TREE_DEPTH)
            node = summary_intern_node(summary, node, path[i]);
        for (int clock = 0; clock < CLOCKS; clock++) {
            times->time[clock][EXTENT_OWN] += i == depth - 1 ? weight->time[clock] : 0;
            times->time[clock][EXTENT_TOTAL] += is_first ? weight->time[clock] : 0;
            summary_node(summary, node)->time[clock] += i < MAX_TREE_DEPTH ? weight->time[clock] : 0;
        }
    }
}

static uint32_t function_of(struct tally *tally, const struct profile *profile, frame_id frame,
                            uint32_t *known)
{
    if (!known[frame]) {
        g_autofree char *key = function_key(profile_frame(profile, frame));

        known[frame] = 1 + summary_intern_function(tally->summary, key);
    }
    return known[frame] - 1;
}

/* Compiling and collecting strike wherever a counter happens to run over. Their time is kept apart from that
 * of the function that they interrupt, which is only noted as their caller. All that runs within a compiler
 * is its own time. */
static void add_stack(struct tally *tally, const struct profile *profile, stack_id id, uint32_t *known)
{
    const struct weight *weight = &g_array_index(tally->weights, struct weight, id);
    struct stack stack = profile_stack(profile, id);
    uint32_t *path = (uint32_t *)g_array_set_size(tally->path, stack.depth + 1)->data, depth = 0;
    bool is_compiling = false;

    tally->mark++;
    for (uint32_t i = 0; i < stack.depth; i++) {
        enum time_kind kind = time_kind_of_frame(profile_frame(profile, stack.frames[i]));

        if (is_compiling && kind != TIME_GC)
            continue;
        is_compiling = kind == TIME_JIT_COMPILE;

        uint32_t function = function_of(tally, profile, stack.frames[i], known);
        if (depth && path[depth - 1] == function)
            continue;
        if (depth && (kind == TIME_GC || kind == TIME_JIT_COMPILE)) {
            add_call(tally, path[depth - 1], function, weight);
            depth = 0;
        }
        path[depth++] = function;
    }
    if (!depth)
        path[depth++] = summary_intern_function(tally->summary, MARKER_NO_FRAMES);
    add_path(tally, path, depth, weight);
}

void tally_settle(struct tally *tally, const struct profile *profile)
{
    g_autofree uint32_t *known = g_new0(uint32_t, profile_frame_count(profile) + 1);

    for (stack_id id = 0; id < tally->weights->len; id++)
        if (g_array_index(tally->weights, struct weight, id).time[CLOCK_WALL] > 0)
            add_stack(tally, profile, id, known);
    g_array_set_size(tally->weights, 0);
}

struct summary *tally_finish(struct tally *tally)
{
    struct summary *summary = tally->summary;
    struct summary_run *run = summary_run(summary, 0);

    run->elapsed = (double)tally->facts.duration / NS_PER_MS / (1 + tally->facts.repeats);
    for (int clock = 0; clock < CLOCKS; clock++)
        if (tally->squares[clock] > 0)
            run->samples[clock] = run->time[clock] * run->time[clock] / tally->squares[clock];
    summary_set_python(summary, tally->facts.python);
    g_array_unref(tally->weights);
    g_array_unref(tally->path);
    g_array_unref(tally->function_marks);
    g_array_unref(tally->call_marks);
    g_free(tally);
    return summary;
}

struct summary *tally_recording(const struct profile *profile)
{
    struct tally *tally = tally_new(false);

    tally_add(tally, profile, 0);
    tally_settle(tally, profile);
    return tally_finish(tally);
}
