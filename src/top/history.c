#include "top/history.h"

#include <string.h>

#include "profile/timeline.h"

#define NOT_YET UINT32_MAX

/* An item of the sampler's profile, and what it is in the catalog once it is needed. */
struct fed_item {
    const void *item;
    uint32_t id;
};

struct fed_stack {
    struct batch_stack source;
    struct entry entry; /* as it was last sampled */
    uint32_t id;
    bool is_known;
};

struct run {
    int64_t time;
    uint32_t entry, count;
};

struct log {
    GArray *runs;
    struct run_facts origin; /* as it began */
};

struct history {
    struct history_options options;
    struct ledger *ledger;
    bool slice_has_ended;
    GArray *frames, *threads, *stacks; /* by the ids of the sampler's profile */
    GArray *scratch;
    struct log older, newer;
};

struct history *history_new(const struct history_options *options)
{
    struct history *history = g_new(struct history, 1);

    *history = (struct history){
        .options = *options,
        .ledger = ledger_new(catalog_new(options->by_thread)),
        .frames = g_array_new(FALSE, FALSE, sizeof(struct fed_item)),
        .threads = g_array_new(FALSE, FALSE, sizeof(struct fed_item)),
        .stacks = g_array_new(FALSE, FALSE, sizeof(struct fed_stack)),
        .scratch = g_array_new(FALSE, FALSE, sizeof(frame_id)),
        .older.runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
        .newer.runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
    };
    return history;
}

void history_free(struct history *history)
{
    ledger_free(history->ledger);
    g_array_unref(history->frames);
    g_array_unref(history->threads);
    g_array_unref(history->stacks);
    g_array_unref(history->scratch);
    g_array_unref(history->older.runs);
    g_array_unref(history->newer.runs);
    g_free(history);
}

static void feed_items(GArray *fed, const GPtrArray *items)
{
    for (guint i = 0; i < items->len; i++)
        g_array_append_vals(fed, &(struct fed_item){items->pdata[i], NOT_YET}, 1);
}

static void feed(struct history *history, const struct batch *batch)
{
    feed_items(history->frames, batch->frames);
    feed_items(history->threads, batch->threads);
    for (guint i = 0; i < batch->stacks->len; i++)
        g_array_append_vals(
            history->stacks,
            &(struct fed_stack){.source = g_array_index(batch->stacks, struct batch_stack, i)}, 1);
    history->ledger->facts = batch->facts;
}

static void forget_feed(struct history *history)
{
    g_array_set_size(history->frames, 0);
    g_array_set_size(history->threads, 0);
    g_array_set_size(history->stacks, 0);
}

static struct stack translate(struct history *history, struct stack stack)
{
    frame_id *ids = (frame_id *)g_array_set_size(history->scratch, stack.depth)->data;

    for (uint32_t i = 0; i < stack.depth; i++) {
        struct fed_item *frame = &g_array_index(history->frames, struct fed_item, stack.frames[i]);

        if (frame->id == NOT_YET)
            frame->id = catalog_add_frame(history->ledger->catalog, frame->item);
        ids[i] = frame->id;
    }
    return (struct stack){ids, stack.depth};
}

static uint32_t entry_of(struct history *history, const struct sample *sample)
{
    struct catalog *catalog = history->ledger->catalog;
    struct fed_item *thread = &g_array_index(history->threads, struct fed_item, sample->thread);
    struct fed_stack *stack = &g_array_index(history->stacks, struct fed_stack, sample->stack);

    if (thread->id == NOT_YET)
        thread->id = catalog_add_thread(catalog, thread->item);
    if (stack->is_known && stack->entry.thread == thread->id && stack->entry.state == sample->state)
        return stack->id;
    if (!stack->is_known || (catalog->by_thread && stack->entry.thread != thread->id))
        stack->entry = catalog_add_stack(catalog, thread->id, translate(history, stack->source.stack));
    stack->is_known = true;
    stack->entry.thread = thread->id;
    stack->entry.state = sample->state;
    stack->entry.kind = stack->source.kind;
    stack->id = catalog_add_entry(catalog, &stack->entry);
    return stack->id;
}

/* It has another catalog. */
static void use_ledger(struct history *history, struct ledger *ledger)
{
    ledger_free(history->ledger);
    history->ledger = ledger;
    for (guint i = 0; i < history->frames->len; i++)
        g_array_index(history->frames, struct fed_item, i).id = NOT_YET;
    for (guint i = 0; i < history->threads->len; i++)
        g_array_index(history->threads, struct fed_item, i).id = NOT_YET;
    for (guint i = 0; i < history->stacks->len; i++)
        g_array_index(history->stacks, struct fed_stack, i).is_known = false;
}

static void move_runs(GArray *runs, const uint32_t *moved)
{
    for (guint i = 0; i < runs->len; i++)
        g_array_index(runs, struct run, i).entry = moved[g_array_index(runs, struct run, i).entry];
}

static void trim(struct history *history)
{
    g_autofree uint32_t *moved = g_new(uint32_t, history->ledger->totals->len);

    use_ledger(history, ledger_trim(history->ledger, history->options.catalog_size / 2, moved));
    move_runs(history->older.runs, moved);
    move_runs(history->newer.runs, moved);
}

static void drop_older_log(struct history *history)
{
    GArray *emptied = g_array_set_size(history->older.runs, 0);

    history->older = history->newer;
    history->newer = (struct log){emptied, history->ledger->facts};
}

void history_add(struct history *history, const struct batch *batch)
{
    struct ledger *ledger = history->ledger;

    if (history->slice_has_ended)
        ledger_next_slice(ledger);
    history->slice_has_ended = batch->ends_slice;
    if (history->newer.runs->len >= history->options.runs / 2)
        drop_older_log(history);
    feed(history, batch);
    span_add(&ledger->whole, &batch->span);
    span_add(&ledger->slices[SLICES - 1].span, &batch->span);
    ledger->round += batch->samples->len > 0;
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        struct run run = {sample->time, entry_of(history, sample), sample->count};

        ledger_count(ledger, run.entry, run.count);
        g_array_append_val(history->newer.runs, run);
    }
    if (batch->retired)
        forget_feed(history);
    if (catalog_size(ledger->catalog) > history->options.catalog_size)
        trim(history);
}

void history_reset(struct history *history)
{
    struct ledger *empty = ledger_new(catalog_new(history->options.by_thread));

    empty->facts = history->ledger->facts;
    use_ledger(history, empty);
    drop_older_log(history);
    drop_older_log(history);
}

const struct ledger *history_ledger(const struct history *history)
{
    return history->ledger;
}

static void add_slice_of_recording(struct history *history, const GArray *samples, int slice, int64_t step)
{
    struct ledger *ledger = history->ledger;
    uint64_t ticks = ledger->whole.ticks, from = ticks / SLICES * slice + ticks % SLICES * slice / SLICES;
    uint64_t to = ticks / SLICES * (slice + 1) + ticks % SLICES * (slice + 1) / SLICES;

    ledger_next_slice(ledger);
    ledger->slices[SLICES - 1].span.ticks = to - from;
    ledger->round++;
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *run = &g_array_index(samples, struct sample, i);
        uint32_t end = slice + 1 < SLICES ? timeline_count_before(run, (int64_t)to * step, step) : run->count;
        uint32_t count = end - timeline_count_before(run, (int64_t)from * step, step);

        if (count)
            ledger_count(ledger, entry_of(history, run), count);
    }
}

struct history *history_of_recording(const struct profile *profile, bool by_thread)
{
    struct history *history = history_new(&(struct history_options){.by_thread = by_thread});
    g_autoptr(Batch) batch = batch_new(profile, &(struct batch_cursor){0}, 0);
    int64_t step = facts_sample_time(&batch->facts);
    bool is_timed = step > 0 && batch->facts.duration >= step && !batch->facts.untimed;

    feed(history, batch);
    history->ledger->is_recording = true;
    history->ledger->whole = batch->span;
    history->ledger->whole.ticks = is_timed ? batch->facts.duration / step : 0;
    for (int slice = is_timed ? 0 : SLICES - 1; slice < SLICES; slice++)
        add_slice_of_recording(history, batch->samples, slice, MAX(step, 1));
    forget_feed(history);
    return history;
}

static struct sample sample_of(const struct catalog *catalog, uint32_t id, struct profile *profile,
                               frame_id *frame_ids, GArray *frames)
{
    const struct entry *entry = catalog_entry(catalog, id);
    const struct known_thread *thread = catalog_thread(catalog, entry->thread);
    struct stack stack = catalog_read_stack(catalog, id, frames);

    for (frame_id *frame = (frame_id *)frames->data; frame < stack.frames + stack.depth; frame++) {
        if (!frame_ids[*frame])
            frame_ids[*frame] = 1 + profile_intern_frame(profile, catalog_frame(catalog, *frame)->frame);
        *frame = frame_ids[*frame] - 1;
    }
    return (struct sample){
        .count = 1,
        .thread =
            profile_intern_thread(profile, &(struct profile_thread){thread->pid, thread->tid, thread->name}),
        .stack = profile_intern_stack(profile, stack),
        .state = entry->state,
    };
}

struct profile *history_to_profile(const struct history *history)
{
    const struct catalog *catalog = history->ledger->catalog;
    const GArray *logs[] = {history->older.runs, history->newer.runs};
    struct profile *profile = profile_new();
    g_autofree struct sample *known = g_new0(struct sample, catalog->entries->len + 1);
    g_autofree frame_id *frame_ids = g_new0(frame_id, catalog->frames->len + 1); /* each plus 1 */
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(frame_id));

    *profile_facts(profile) = facts_since(history->ledger->facts, &history->older.origin);
    for (size_t log = 0; log < G_N_ELEMENTS(logs); log++)
        for (guint i = 0; i < logs[log]->len; i++) {
            const struct run *run = &g_array_index(logs[log], struct run, i);
            struct sample *sample = &known[run->entry];

            if (!sample->count)
                *sample = sample_of(catalog, run->entry, profile, frame_ids, frames);
            sample->time = MAX(run->time - history->older.origin.duration, 0);
            sample->count = run->count;
            profile_add_sample(profile, sample);
        }
    return profile;
}
