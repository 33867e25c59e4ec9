#include "profile/selection.h"

#include <string.h>

#include "profile/label.h"

#define NOT_YET UINT32_MAX

/* What an old stack became when it was last regrouped, and under which thread. */
struct regrouped {
    stack_id stack;
    thread_id root;
};

struct regrouping {
    const struct selection *selection;
    const struct profile *from;
    struct profile *to;
    frame_id *frames;         /* by old id */
    struct regrouped *stacks; /* likewise */
    frame_id (*roots)[2];     /* by thread */
    GArray *scratch;
};

bool selection_takes_state(const struct selection *selection, uint8_t state)
{
    return (selection->idle || state & STATE_RUNNING) && (!selection->gil || state & STATE_HOLDS_GIL);
}

static void *new_id_table(size_t count)
{
    return memset(g_new(uint32_t, count + 1), 0xff, (count + 1) * sizeof(uint32_t));
}

static frame_id regroup_frame(struct regrouping *work, frame_id id)
{
    if (work->frames[id] == NOT_YET) {
        struct frame frame = *profile_frame(work->from, id);

        if (work->selection->by_function)
            frame.line = frame.first_line;
        work->frames[id] = profile_intern_frame(work->to, &frame);
    }
    return work->frames[id];
}

static frame_id intern_marker(struct profile *profile, const char *name)
{
    return profile_intern_frame(profile, &(struct frame){.name = name, .kind = FRAME_MARKER});
}

static const frame_id *roots_of(struct regrouping *work, thread_id id)
{
    frame_id *roots = work->roots[id];

    if (roots[0] == NOT_YET) {
        const struct profile_thread *thread = profile_thread(work->from, id);
        g_autofree char *process = label_of_process(thread->pid);
        g_autofree char *name = label_of_thread(thread->tid, thread->name);

        roots[0] = intern_marker(work->to, process);
        roots[1] = intern_marker(work->to, name);
    }
    return roots;
}

static stack_id regroup_stack(struct regrouping *work, const struct sample *sample)
{
    uint32_t root_count = work->selection->by_thread ? 2 : 0;
    thread_id root = root_count ? sample->thread : 0;
    struct regrouped *known = &work->stacks[sample->stack];

    if (known->root == root)
        return known->stack;

    struct stack old = profile_stack(work->from, sample->stack);
    frame_id *frames = (frame_id *)g_array_set_size(work->scratch, root_count + MAX(old.depth, 1))->data;

    if (root_count)
        memcpy(frames, roots_of(work, root), sizeof *work->roots);
    if (!old.depth)
        frames[root_count] = intern_marker(work->to, MARKER_NO_FRAMES);
    for (uint32_t i = 0; i < old.depth; i++)
        frames[root_count + i] = regroup_frame(work, old.frames[i]);
    *known =
        (struct regrouped){profile_intern_stack(work->to, (struct stack){frames, work->scratch->len}), root};
    return known->stack;
}

bool selection_takes_any(const struct selection *selection, const struct profile *profile)
{
    size_t count;
    const struct sample *samples = profile_samples(profile, &count);

    for (size_t i = 0; i < count; i++)
        if (selection_takes_state(selection, samples[i].state))
            return true;
    return false;
}

struct profile *selection_apply(const struct selection *selection, const struct profile *profile)
{
    g_autofree void *frames = new_id_table(profile_frame_count(profile));
    g_autofree void *stacks = new_id_table((size_t)2 * profile_stack_count(profile));
    g_autofree void *roots = new_id_table((size_t)2 * profile_thread_count(profile));
    g_autoptr(GArray) scratch = g_array_new(FALSE, FALSE, sizeof(frame_id));
    struct regrouping work = {selection, profile, profile_new(), frames, stacks, roots, scratch};
    size_t count;
    const struct sample *samples = profile_samples(profile, &count);

    *profile_facts(work.to) = *profile_read_facts(profile);
    for (thread_id id = 0; id < profile_thread_count(profile); id++)
        profile_intern_thread(work.to, profile_thread(profile, id));
    for (size_t i = 0; i < count; i++) {
        struct sample sample = samples[i];

        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&work.stacks[samples[i + PREFETCH_DISTANCE].stack]);
        if (selection_takes_state(selection, sample.state)) {
            sample.stack = regroup_stack(&work, &sample);
            profile_add_sample(work.to, &sample);
        }
    }
    return work.to;
}
