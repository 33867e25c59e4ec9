/* A number takes one character for every 5 bits, lowest first, from '?' to '~'; a sixth bit says that more
 * follow. None of those characters means anything to HTML. */
#include "formats/flamegraph_look.h"
#include "formats/html_data.h"
#include "profile/time_kind.h"

static void put(uint64_t number, FILE *out)
{
    for (; number >= 32; number >>= 5)
        putc_unlocked('?' + 32 + (number & 31), out);
    putc_unlocked('?' + number, out);
}

uint32_t html_number_of(struct page_strings *strings, const char *text)
{
    void *known;
    uint32_t next = g_hash_table_size(strings->numbers);

    if (g_hash_table_lookup_extended(strings->numbers, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_hash_table_insert(strings->numbers, (void *)text, GUINT_TO_POINTER(next));
    if (strings->texts)
        json_array_append_new(strings->texts, json_printable(text));
    return next;
}

static void put_frames(const struct profile *profile, struct page_strings *strings,
                       struct page_strings *paths, FILE *out)
{
    put(profile_frame_count(profile), out);
    for (frame_id id = 0; id < profile_frame_count(profile); id++) {
        const struct frame *frame = profile_frame(profile, id);

        put(html_number_of(strings, frame->name), out);
        put(html_number_of(strings, *frame->file ? frame->file : frame->module), out);
        put(html_number_of(paths, frame->path), out);
        put(*frame->file ? MAX(frame->line, 0) : 0, out);
        put(*frame->file ? MAX(frame->first_line, 0) : 0, out);
        put(frame_color(frame) * 4 + frame_shade(frame), out);
    }
}

/* Depth first. A node is the child of the one before it, unless it says how many levels to climb first. */
static void put_tree(const GArray *tree, FILE *out)
{
    const struct call_node *nodes = (const void *)tree->data;

    put(tree->len, out);
    for (uint32_t i = 1; i < tree->len; i++) {
        uint32_t climb = nodes[i - 1].depth + 1 - nodes[i].depth;

        put((uint64_t)nodes[i].frame * 2 + (climb > 0), out);
        if (climb)
            put(climb, out);
    }
}

static void put_stacks(const struct aggregate *aggregate, const uint32_t *leaves, FILE *out)
{
    put(aggregate->stack_count, out);
    for (stack_id id = 0; id < aggregate->stack_count; id++) {
        put(leaves[id], out);
        put(time_kind_of_stack(aggregate->profile, id), out);
    }
}

/* Time is in ticks, and relative to the end of the thread's last run. One tick more or less is the clock's
 * jitter, which would show as holes. */
static void put_runs(const struct profile *profile, FILE *out)
{
    g_autofree int64_t *ends = g_new0(int64_t, profile_thread_count(profile) + 1);
    int64_t tick = facts_sample_time(profile_read_facts(profile));
    size_t count;
    const struct sample *runs = profile_samples(profile, &count);

    put(count, out);
    for (const struct sample *run = runs; count--; run++) {
        int64_t gap = tick > 0 ? CLAMP(run->time / tick, 0, INT64_C(1) << 48) - ends[run->thread] : 0;

        if (ABS(gap) <= 1)
            gap = 0;
        ends[run->thread] += gap + run->count;
        put(run->thread, out);
        put(run->stack, out);
        put((uint64_t)run->count * 16 + (gap ? 8 : 0) + (run->state & 7), out);
        if (gap)
            put(2 * ABS(gap) + (gap < 0), out);
    }
}

void html_write_numbers(const struct aggregate *aggregate, struct page_strings *strings,
                        struct page_strings *paths, FILE *out)
{
    g_autofree uint32_t *leaves = g_new(uint32_t, aggregate->stack_count + 1);
    g_autoptr(GArray) tree = aggregate_call_tree(aggregate, leaves);

    put_frames(aggregate->profile, strings, paths, out);
    put_tree(tree, out);
    put_stacks(aggregate, leaves, out);
    put_runs(aggregate->profile, out);
}
