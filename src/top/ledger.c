#include "top/ledger.h"

#include <string.h>

#define MARKER_RARE "[rare stacks]"

enum {
    ROUNDS_TO_KEEP_A_THREAD = 2 * SLICES,
    FEW_THREADS = 500, /* are all kept */
};

struct ledger *ledger_new(struct catalog *catalog)
{
    struct ledger *ledger = g_new0(struct ledger, 1);

    ledger->catalog = catalog;
    ledger->totals = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    ledger->presences = g_array_new(FALSE, TRUE, sizeof(struct presence));
    ledger->positions = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    for (int i = 0; i < SLICES; i++)
        ledger->slices[i].counts = g_array_new(FALSE, FALSE, sizeof(struct count));
    return ledger;
}

/* With the same times, and no counts. */
static struct ledger *ledger_like(const struct ledger *ledger, struct catalog *catalog)
{
    struct ledger *like = ledger_new(catalog);

    for (int i = 0; i < SLICES; i++)
        like->slices[i].span = ledger->slices[i].span;
    like->whole = ledger->whole;
    like->round = ledger->round;
    like->facts = ledger->facts;
    like->is_recording = ledger->is_recording;
    return like;
}

static void append_all(GArray *to, const GArray *from)
{
    g_array_append_vals(to, from->data, from->len);
}

struct ledger *ledger_copy(const struct ledger *ledger)
{
    struct ledger *copy = ledger_like(ledger, catalog_ref(ledger->catalog));

    append_all(copy->totals, ledger->totals);
    append_all(copy->presences, ledger->presences);
    for (int i = 0; i < SLICES; i++)
        append_all(copy->slices[i].counts, ledger->slices[i].counts);
    return copy;
}

void ledger_free(struct ledger *ledger)
{
    for (int i = 0; i < SLICES; i++)
        g_array_unref(ledger->slices[i].counts);
    g_array_unref(ledger->positions);
    g_array_unref(ledger->presences);
    g_array_unref(ledger->totals);
    catalog_unref(ledger->catalog);
    g_free(ledger);
}

static void make_room(struct ledger *ledger)
{
    if (ledger->positions->len == ledger->catalog->entries->len)
        return;
    g_array_set_size(ledger->totals, ledger->catalog->entries->len);
    g_array_set_size(ledger->positions, ledger->catalog->entries->len);
    g_array_set_size(ledger->presences, ledger->catalog->threads->len);
}

static void count_in_slice(struct ledger *ledger, GArray *counts, uint32_t entry, uint64_t samples)
{
    uint32_t *position = &g_array_index(ledger->positions, uint32_t, entry);

    if (*position >= counts->len || g_array_index(counts, struct count, *position).entry != entry)
        *position = g_array_append_vals(counts, &(struct count){.entry = entry}, 1)->len - 1;
    g_array_index(counts, struct count, *position).samples += samples;
}

void ledger_count(struct ledger *ledger, uint32_t entry, uint64_t samples)
{
    const struct entry *now = catalog_entry(ledger->catalog, entry);

    make_room(ledger);
    g_array_index(ledger->totals, uint64_t, entry) += samples;
    count_in_slice(ledger, ledger->slices[SLICES - 1].counts, entry, samples);

    struct presence *presence = ledger_presence(ledger, now->thread);
    if (presence->round && catalog_entry(ledger->catalog, presence->entry)->shape != now->shape)
        presence->has_stirred = true;
    presence->round = ledger->round;
    presence->entry = entry;
}

void ledger_next_slice(struct ledger *ledger)
{
    GArray *oldest = g_array_set_size(ledger->slices[0].counts, 0);

    memmove(ledger->slices, ledger->slices + 1, (SLICES - 1) * sizeof *ledger->slices);
    ledger->slices[SLICES - 1] = (struct slice){.counts = oldest};
}

/* The entries that have samples, with weights to rank them by. A recent sample weighs most. */
static GArray *weigh_entries(const struct ledger *ledger)
{
    g_autofree uint64_t *weights = g_memdup2(ledger->totals->data, ledger->totals->len * sizeof *weights);
    GArray *weighed = g_array_new(FALSE, FALSE, sizeof(struct count));

    for (const struct slice *slice = ledger->slices; slice < ledger->slices + SLICES; slice++)
        for (guint i = 0; i < slice->counts->len; i++)
            weights[g_array_index(slice->counts, struct count, i).entry] += MAX_SAMPLE_COUNT;
    for (uint32_t entry = 0; entry < ledger->totals->len; entry++)
        if (weights[entry])
            g_array_append_vals(weighed, &(struct count){entry, weights[entry]}, 1);
    return weighed;
}

static int heaviest_first(const void *left, const void *right)
{
    uint64_t a = ((const struct count *)left)->samples, b = ((const struct count *)right)->samples;

    return (a < b) - (a > b);
}

static bool thread_stays(const struct ledger *ledger, uint32_t thread)
{
    return ledger->presences->len <= FEW_THREADS ||
           ledger->round - ledger_presence(ledger, thread)->round < ROUNDS_TO_KEEP_A_THREAD;
}

/* Those that do not stay become one, with ids of 0. */
static uint32_t move_thread(const struct ledger *ledger, uint32_t id, struct catalog *to)
{
    const struct known_thread *thread = catalog_thread(ledger->catalog, id);

    return catalog_add_thread(to, thread_stays(ledger, id)
                                      ? &(struct profile_thread){thread->pid, thread->tid, thread->name}
                                      : &(struct profile_thread){.name = "threads that have ended"});
}

static uint32_t move_entry(const struct ledger *ledger, uint32_t id, struct catalog *to, size_t size,
                           GArray *frames)
{
    const struct catalog *from = ledger->catalog;
    struct entry entry = *catalog_entry(from, id);
    struct stack stack = catalog_read_stack(from, id, frames);
    const char *leaf = catalog_frame(from, stack.frames[stack.depth - 1])->label;
    bool is_whole = catalog_size(to) < size / 2;

    if (!is_whole)
        g_array_remove_range(frames, 0,
                             stack.depth - (catalog_size(to) < size && !g_str_equal(leaf, MARKER_RARE)));
    for (frame_id *frame = (frame_id *)frames->data; frame < (frame_id *)frames->data + frames->len; frame++)
        *frame = catalog_add_frame(to, catalog_frame(from, *frame)->frame);
    if (!is_whole)
        g_array_prepend_vals(frames, &(frame_id){catalog_add_marker(to, MARKER_RARE)}, 1);
    entry.thread = move_thread(ledger, entry.thread, to);
    entry.stack =
        catalog_add_stack(to, entry.thread, (struct stack){(frame_id *)frames->data, frames->len}).stack;
    return catalog_add_entry(to, &entry);
}

struct ledger *ledger_trim(const struct ledger *ledger, size_t size, uint32_t *moved)
{
    struct ledger *trimmed = ledger_like(ledger, catalog_new(ledger->catalog->by_thread));
    g_autoptr(GArray) weighed = weigh_entries(ledger);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(frame_id));

    g_array_sort(weighed, heaviest_first);
    for (guint i = 0; i < weighed->len; i++) {
        uint32_t entry = g_array_index(weighed, struct count, i).entry;

        moved[entry] = move_entry(ledger, entry, trimmed->catalog, size, frames);
        make_room(trimmed);
        g_array_index(trimmed->totals, uint64_t, moved[entry]) +=
            g_array_index(ledger->totals, uint64_t, entry);
    }
    for (int slice = 0; slice < SLICES; slice++)
        for (guint i = 0; i < ledger->slices[slice].counts->len; i++) {
            const struct count *count = &g_array_index(ledger->slices[slice].counts, struct count, i);

            count_in_slice(trimmed, trimmed->slices[slice].counts, moved[count->entry], count->samples);
        }
    for (uint32_t thread = 0; thread < ledger->presences->len; thread++) {
        struct presence presence = *ledger_presence(ledger, thread);

        if (!presence.round)
            continue;
        presence.entry = moved[presence.entry];
        *ledger_presence(trimmed, catalog_entry(trimmed->catalog, presence.entry)->thread) = presence;
    }
    return trimmed;
}
