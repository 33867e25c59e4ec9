#include "profile/filter.h"

#include "profile/timeline.h"

enum {
    MATCHES_FOCUS = 1,
    MATCHES_IGNORE = 2,
};

static bool is_listed(char **patterns, int id, const char *name)
{
    char number[16];

    if (!patterns)
        return true;
    g_snprintf(number, sizeof number, "%d", id);
    for (; *patterns; patterns++)
        if (g_str_equal(*patterns, number) || (*name && g_pattern_match_simple(*patterns, name)))
            return true;
    return false;
}

static bool *judge_threads(const struct filter *filter, const struct profile *profile)
{
    bool *passes = g_new0(bool, profile_thread_count(profile) + 1);

    for (thread_id id = 0; id < profile_thread_count(profile); id++) {
        const struct profile_thread *thread = profile_thread(profile, id);

        passes[id] = is_listed(filter->processes, thread->pid, "") &&
                     is_listed(filter->threads, thread->tid, thread->name);
    }
    return passes;
}

static bool *judge_stacks(const struct filter *filter, const struct profile *profile)
{
    g_autofree uint8_t *matches = g_new0(uint8_t, profile_frame_count(profile) + 1);
    g_autoptr(GString) label = g_string_new(NULL);
    bool *passes = g_new0(bool, profile_stack_count(profile) + 1);

    for (frame_id id = 0; id < profile_frame_count(profile); id++) {
        frame_append_label(g_string_truncate(label, 0), profile_frame(profile, id), false);
        if (filter->focus && g_regex_match(filter->focus, label->str, 0, NULL))
            matches[id] |= MATCHES_FOCUS;
        if (filter->ignore && g_regex_match(filter->ignore, label->str, 0, NULL))
            matches[id] |= MATCHES_IGNORE;
    }
    for (stack_id id = 0; id < profile_stack_count(profile); id++) {
        struct stack stack = profile_stack(profile, id);
        uint8_t found = filter->focus ? 0 : MATCHES_FOCUS;

        for (uint32_t i = 0; i < stack.depth; i++)
            found |= matches[stack.frames[i]];
        passes[id] = found == MATCHES_FOCUS;
    }
    return passes;
}

static void clip(struct sample *run, const struct filter *filter, int64_t step)
{
    uint32_t early = timeline_count_before(run, filter->from, step);

    run->count = (filter->to ? timeline_count_before(run, filter->to, step) : run->count) - early;
    run->time += early * step;
}

void filter_apply(const struct filter *filter, struct profile *profile)
{
    g_autofree bool *thread_passes = judge_threads(filter, profile);
    g_autofree bool *stack_passes = judge_stacks(filter, profile);
    int64_t step = MAX(facts_sample_time(profile_facts(profile)), 1);
    size_t count, kept = 0;
    struct sample *samples = profile_edit_samples(profile, &count);

    for (size_t i = 0; i < count; i++) {
        struct sample run = samples[i];

        clip(&run, filter, step);
        if (run.count && thread_passes[run.thread] && stack_passes[run.stack])
            samples[kept++] = run;
    }
    profile_keep_samples(profile, kept);
    /* A stretch of time is not a part of each run. */
    if (filter->from || filter->to)
        profile_facts(profile)->repeats = 0;
}
