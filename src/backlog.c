#include "backlog.h"

enum {
    MAX_WAITING_FRAMES = 1 << 22, /* past this, as behind a stalled download, the sampler waits after all */
    SAMPLES_PER_ADVANCE = 8,
};

struct entry {
    struct sample sample;
    GArray *named;
    struct profile *home; /* where its ids are valid */
};

struct backlog {
    struct objects *objects;
    struct site_frames *sites;
    struct profile *profile;
    struct profile *shelter; /* the frames of samples that outlast a profile; or NULL */
    GQueue entries;
    size_t frame_count;
    GArray *ids;
    GArray *kinds; /* see time_kind_count() */
    uint64_t split[TIME_KINDS];
};

struct backlog *backlog_new(struct objects *objects, struct naming_options options)
{
    struct backlog *backlog = g_new0(struct backlog, 1);

    backlog->objects = objects;
    backlog->sites = site_frames_new(options);
    backlog->kinds = g_array_new(FALSE, TRUE, sizeof(uint8_t));
    backlog->ids = g_array_new(FALSE, FALSE, sizeof(frame_id));
    return backlog;
}

static void entry_free(void *data)
{
    g_array_unref(((struct entry *)data)->named);
    g_free(data);
}

void backlog_free(struct backlog *backlog)
{
    g_queue_clear_full(&backlog->entries, entry_free);
    g_clear_pointer(&backlog->shelter, profile_free);
    g_array_unref(backlog->kinds);
    g_array_unref(backlog->ids);
    site_frames_free(backlog->sites);
    g_free(backlog);
}

void backlog_set_naming(struct backlog *backlog, struct naming_options options)
{
    site_frames_set_options(backlog->sites, options);
}

void backlog_use_profile(struct backlog *backlog, struct profile *profile)
{
    backlog->profile = profile;
    g_array_set_size(backlog->kinds, 0);
    site_frames_use_profile(backlog->sites, profile);
}

static stack_id intern_ready(struct backlog *backlog, const GArray *named)
{
    return named_frames_intern(site_frames_expand(backlog->sites, named), backlog->profile, backlog->ids);
}

GArray *backlog_intern(struct backlog *backlog, const GArray *named, stack_id *stack)
{
    if (!site_frames_are_ready(named))
        return g_array_copy((GArray *)named);
    *stack = intern_ready(backlog, named);
    return NULL;
}

static GArray *frames_of_stack(const struct profile *profile, stack_id id)
{
    struct stack stack = profile_stack(profile, id);
    GArray *named = g_array_sized_new(FALSE, FALSE, sizeof(struct named_frame), stack.depth);

    for (uint32_t i = 0; i < stack.depth; i++)
        g_array_append_vals(named, &(struct named_frame){.id = stack.frames[i]}, 1);
    return named;
}

static void deliver(struct backlog *backlog, const struct sample *sample)
{
    time_kind_count(backlog->profile, sample, backlog->kinds, backlog->split);
    profile_add_sample(backlog->profile, sample);
}

const uint64_t *backlog_time_split(const struct backlog *backlog)
{
    return backlog->split;
}

void backlog_add(struct backlog *backlog, const struct sample *sample, GArray *waiting)
{
    if (!waiting && !backlog->entries.length) {
        deliver(backlog, sample);
        return;
    }

    struct entry entry = {*sample,
                          waiting ? g_array_copy(waiting) : frames_of_stack(backlog->profile, sample->stack),
                          backlog->profile};
    g_queue_push_tail(&backlog->entries, g_memdup2(&entry, sizeof entry));
    backlog->frame_count += entry.named->len;
    if (backlog->frame_count > MAX_WAITING_FRAMES)
        backlog_flush(backlog);
}

/* `known` maps the ids that were moved before. */
static void move(struct entry *entry, struct profile *to, GHashTable *known)
{
    if (entry->home == to)
        return;
    entry->sample.thread = profile_intern_thread(to, profile_thread(entry->home, entry->sample.thread));
    for (guint i = 0; i < entry->named->len; i++) {
        struct named_frame *frame = &g_array_index(entry->named, struct named_frame, i);
        void *key = GUINT_TO_POINTER(frame->id), *moved;

        if (frame->site || frame->late)
            continue;
        if (g_hash_table_lookup_extended(known, key, NULL, &moved))
            frame->id = GPOINTER_TO_UINT(moved);
        else
            frame->id = profile_intern_frame(to, profile_frame(entry->home, frame->id));
        g_hash_table_insert(known, key, GUINT_TO_POINTER(frame->id));
    }
    entry->home = to;
}

static void pass_on(struct backlog *backlog, guint most)
{
    g_autoptr(GHashTable) known = backlog->shelter ? g_hash_table_new(NULL, NULL) : NULL;

    for (struct entry *entry; most-- && (entry = g_queue_peek_head(&backlog->entries));) {
        if (!site_frames_are_ready(entry->named))
            return;
        move(entry, backlog->profile, known);
        entry->sample.stack = intern_ready(backlog, entry->named);
        deliver(backlog, &entry->sample);
        backlog->frame_count -= entry->named->len;
        entry_free(g_queue_pop_head(&backlog->entries));
    }
    if (!backlog->entries.length)
        g_clear_pointer(&backlog->shelter, profile_free);
}

/* A share of what is there, so that it drains however many threads add to it. */
void backlog_advance(struct backlog *backlog)
{
    pass_on(backlog, SAMPLES_PER_ADVANCE + backlog->entries.length / 64);
}

void backlog_settle(struct backlog *backlog)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

    backlog_advance(backlog);
    if (backlog->entries.length && !backlog->shelter)
        backlog->shelter = profile_new();
    for (GList *link = backlog->entries.tail; link; link = link->prev)
        move(link->data, backlog->shelter, known);
}

void backlog_flush(struct backlog *backlog)
{
    objects_wait(backlog->objects);
    pass_on(backlog, G_MAXUINT);
}
