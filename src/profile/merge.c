#include "profile/merge.h"

#include <string.h>

/* Adds to `names`, which is joined by ", ", those of `more` that it lacks. */
static void join_names(char *names, size_t size, const char *more)
{
    g_auto(GStrv) known = g_strsplit(names, ", ", 0);
    g_auto(GStrv) added = g_strsplit(more, ", ", 0);

    for (char **name = added; *name; name++) {
        if (g_strv_contains((const char *const *)known, *name) || strlen(names) + strlen(*name) + 2 >= size)
            continue;
        g_strlcat(names, *names ? ", " : "", size);
        g_strlcat(names, *name, size);
    }
}

/* A few dropped ticks are no reason to make up counts. */
static bool have_one_rate(const struct run_facts *a, const struct run_facts *b)
{
    int64_t times[] = {facts_sample_time(a), facts_sample_time(b)};

    return a->period == b->period && ABS(times[0] - times[1]) <= MIN(times[0], times[1]) / 20;
}

static struct run_facts merge_facts(const struct run_facts *a, const struct run_facts *b)
{
    struct run_facts both = *a;

    both.untimed |= b->untimed;
    both.start = MIN(a->start, b->start);
    both.duration = both.untimed ? a->duration + b->duration
                                 : MAX(a->start + a->duration, b->start + b->duration) - both.start;
    both.period = MIN(a->period, b->period);
    both.ticks += b->ticks;
    both.dropped += b->dropped;
    both.paused += b->paused;
    both.suspended += b->suspended;
    both.unwind_failures += b->unwind_failures;
    both.repeats = MAX(a->repeats, b->repeats);
    both.native |= b->native;
    both.approximate_lines |= b->approximate_lines;
    join_names(both.python, sizeof both.python, b->python);
    join_names(both.jits, sizeof both.jits, b->jits);
    join_names(both.eval_hook, sizeof both.eval_hook, b->eval_hook);

    if (!both.period) {
        both.ticks = both.sample_time = 0;
    } else if (both.ticks && have_one_rate(a, b)) {
        double sampled = (double)facts_sample_time(a) * a->ticks + (double)facts_sample_time(b) * b->ticks;

        both.sample_time = (int64_t)(sampled / both.ticks);
    } else {
        both.sample_time = MIN(facts_sample_time(a), facts_sample_time(b));
    }
    return both;
}

/* Restates the samples from `first` on, which were taken under `old`, in terms of `new`. */
static void restate(struct profile *profile, size_t first, size_t end, const struct run_facts *old,
                    const struct run_facts *new)
{
    bool scales = new->period && !have_one_rate(old, new);
    double scale = scales ? (double)facts_sample_time(old) / facts_sample_time(new) : 1, owed = 0.5;
    int64_t shift = old->start - new->start;

    if (!scales && !shift && old->untimed == new->untimed)
        return;
    for (size_t i = first, count; i < end; i++) {
        struct sample *sample = &profile_edit_samples(profile, &count)[i];
        double exact = MIN(sample->count * scale + owed, (double)MAX_SAMPLE_COUNT);
        uint64_t whole = MAX((uint64_t)exact, 1);

        owed = exact - whole;
        sample->time = new->untimed ? 0 : sample->time + shift;
        sample->count = MIN(whole, UINT32_MAX);
        profile_add_samples(profile, *sample, whole - sample->count);
    }
}

/* Returns the new id of each of `from`'s stacks. */
static stack_id *copy_stacks(struct profile *into, const struct profile *from)
{
    g_autofree frame_id *frame_ids = g_new0(frame_id, profile_frame_count(from) + 1);
    stack_id *stack_ids = g_new0(stack_id, profile_stack_count(from) + 1);
    g_autoptr(GArray) scratch = g_array_new(FALSE, FALSE, sizeof(frame_id));

    for (frame_id id = 0; id < profile_frame_count(from); id++)
        frame_ids[id] = profile_intern_frame(into, profile_frame(from, id));
    for (stack_id id = 0; id < profile_stack_count(from); id++) {
        struct stack stack = profile_stack(from, id);
        frame_id *frames = (frame_id *)g_array_set_size(scratch, stack.depth)->data;

        for (uint32_t i = 0; i < stack.depth; i++)
            frames[i] = frame_ids[stack.frames[i]];
        stack_ids[id] = profile_intern_stack(into, (struct stack){frames, stack.depth});
    }
    return stack_ids;
}

void profile_merge(struct profile *into, const struct profile *from)
{
    struct run_facts merged = merge_facts(profile_facts(into), profile_read_facts(from));
    g_autofree stack_id *stack_ids = copy_stacks(into, from);
    g_autofree thread_id *thread_ids = g_new0(thread_id, profile_thread_count(from) + 1);
    size_t old_count, added;
    const struct sample *samples = profile_samples(from, &added);

    profile_samples(into, &old_count);
    for (thread_id id = 0; id < profile_thread_count(from); id++)
        thread_ids[id] = profile_intern_thread(into, profile_thread(from, id));
    for (size_t i = 0; i < added; i++) {
        struct sample sample = samples[i];

        sample.stack = stack_ids[sample.stack];
        sample.thread = thread_ids[sample.thread];
        profile_add_sample(into, &sample);
    }
    restate(into, 0, old_count, profile_facts(into), &merged);
    restate(into, old_count, old_count + added, profile_read_facts(from), &merged);
    *profile_facts(into) = merged;
}
