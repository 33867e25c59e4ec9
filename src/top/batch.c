#include "top/batch.h"

void span_add(struct span *to, const struct span *more)
{
    to->ticks += more->ticks;
    to->duration += more->duration;
    to->paused += more->paused;
    to->own_cpu += more->own_cpu;
}

struct batch *batch_new(const struct profile *profile, struct batch_cursor *cursor, int64_t own_cpu)
{
    const struct run_facts *facts = profile_read_facts(profile);
    struct batch *batch = g_new(struct batch, 1);
    struct span before = cursor->span;
    size_t count;
    const struct sample *samples = profile_samples(profile, &count);

    *batch = (struct batch){
        .frames = g_ptr_array_new(),
        .threads = g_ptr_array_new(),
        .stacks = g_array_new(FALSE, FALSE, sizeof(struct batch_stack)),
        .samples = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *samples), samples, count),
        .span = {facts->ticks - before.ticks, facts->duration - before.duration,
                 facts->paused - before.paused, own_cpu - before.own_cpu},
        .facts = *facts,
    };
    span_add(&cursor->span, &batch->span);
    while (cursor->frames < profile_frame_count(profile))
        g_ptr_array_add(batch->frames, (void *)profile_frame(profile, cursor->frames++));
    while (cursor->threads < profile_thread_count(profile))
        g_ptr_array_add(batch->threads, (void *)profile_thread(profile, cursor->threads++));
    for (; cursor->stacks < profile_stack_count(profile); cursor->stacks++) {
        struct batch_stack stack = {profile_stack(profile, cursor->stacks),
                                    time_kind_of_stack(profile, cursor->stacks)};

        g_array_append_val(batch->stacks, stack);
    }
    return batch;
}

void batch_free(struct batch *batch)
{
    g_ptr_array_unref(batch->frames);
    g_ptr_array_unref(batch->threads);
    g_array_unref(batch->stacks);
    g_array_unref(batch->samples);
    g_clear_pointer(&batch->retired, profile_free);
    g_free(batch);
}
