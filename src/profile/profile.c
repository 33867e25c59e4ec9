#include "profile/profile.h"

#include <string.h>

#include "base/hash.h"

/* Items by id, and as a set. An item's id lies just before it, which spares a look-up one cache miss. */
struct interned {
    GPtrArray *items;
    GHashTable *set;
};

typedef uint64_t id_prefix;

/* How a stack is stored, with its frames after it, and how it is looked up. */
struct stack_key {
    const frame_id *frames;
    uint32_t depth, hash;
};

/* In a look-up, matches a stack of that hash without reading it. GLib passes the stored key first. */
#define ANY_DEPTH UINT32_MAX

struct profile {
    GStringChunk *strings;
    struct interned frames, stacks, threads;
    GArray *samples;
    size_t interned_bytes;
    struct run_facts facts;
};

enum {
    CACHE_LINE = 64,
    INTERNING_OVERHEAD = 56 /* per item: the allocator's, the array's and the table's */
};

static guint frame_hash(const void *key)
{
    const struct frame *frame = key;

    return hash_mix(hash_mix(hash_mix(0, (uintptr_t)frame->name), (uintptr_t)frame->path), frame->line) >> 32;
}

static gboolean frame_equal(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;

    return a->name == b->name && a->file == b->file && a->path == b->path && a->module == b->module &&
           a->line == b->line && a->first_line == b->first_line && a->kind == b->kind &&
           a->jitted == b->jitted && a->inlined == b->inlined;
}

static struct stack_key key_of_stack(struct stack stack)
{
    uint64_t hash = stack.depth;
    uint32_t i = 0;

    for (; i + 1 < stack.depth; i += 2)
        hash = hash_mix(hash, (uint64_t)stack.frames[i + 1] << 32 | stack.frames[i]);
    hash = hash_mix(hash, i < stack.depth ? stack.frames[i] : 0);
    return (struct stack_key){stack.frames, stack.depth, hash_mix(hash, 0) >> 32};
}

static guint stack_hash(const void *key)
{
    return ((const struct stack_key *)key)->hash;
}

static gboolean stack_equal(const void *stored, const void *wanted)
{
    const struct stack_key *a = stored, *b = wanted;

    if (b->depth == ANY_DEPTH)
        return true;
    return a->depth == b->depth && (!a->depth || !memcmp(a->frames, b->frames, a->depth * sizeof(frame_id)));
}

static guint thread_hash(const void *key)
{
    return ((const struct profile_thread *)key)->tid;
}

static gboolean thread_equal(const void *left, const void *right)
{
    const struct profile_thread *a = left, *b = right;

    return a->pid == b->pid && a->tid == b->tid && a->name == b->name;
}

static void *item_new(size_t size)
{
    return (id_prefix *)g_malloc(sizeof(id_prefix) + size) + 1;
}

static void item_free(void *item)
{
    g_free((id_prefix *)item - 1);
}

static struct interned interned_new(GHashFunc hash, GEqualFunc equal)
{
    return (struct interned){g_ptr_array_new_with_free_func(item_free), g_hash_table_new(hash, equal)};
}

static void interned_free(struct interned *interned)
{
    g_hash_table_unref(interned->set);
    g_ptr_array_unref(interned->items);
}

static bool interned_find(const struct interned *interned, const void *item, uint32_t *id)
{
    const id_prefix *found = g_hash_table_lookup(interned->set, item);

    *id = found ? found[-1] : 0;
    return found;
}

/* Takes `item`, from item_new(), which holds `size` bytes. */
static uint32_t interned_add(struct profile *profile, struct interned *interned, void *item, size_t size)
{
    profile->interned_bytes += size + INTERNING_OVERHEAD;
    ((id_prefix *)item)[-1] = interned->items->len;
    g_hash_table_add(interned->set, item);
    g_ptr_array_add(interned->items, item);
    return interned->items->len - 1;
}

static const char *intern_string(struct profile *profile, const char *text)
{
    if (!text || g_utf8_validate(text, -1, NULL))
        return g_string_chunk_insert_const(profile->strings, text ? text : "");

    g_autofree char *repaired = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(profile->strings, repaired);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);

    profile->strings = g_string_chunk_new(16384);
    profile->frames = interned_new(frame_hash, frame_equal);
    profile->stacks = interned_new(stack_hash, stack_equal);
    profile->threads = interned_new(thread_hash, thread_equal);
    profile->samples = g_array_sized_new(FALSE, FALSE, sizeof(struct sample), 1); /* never NULL */
    return profile;
}

void profile_free(struct profile *profile)
{
    g_array_unref(profile->samples);
    interned_free(&profile->threads);
    interned_free(&profile->stacks);
    interned_free(&profile->frames);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

frame_id profile_intern_frame(struct profile *profile, const struct frame *frame)
{
    struct frame own = *frame;
    frame_id id;

    own.name = intern_string(profile, frame->name);
    own.file = intern_string(profile, frame->file);
    own.path = intern_string(profile, frame->path);
    own.module = intern_string(profile, frame->module);
    if (interned_find(&profile->frames, &own, &id))
        return id;
    return interned_add(profile, &profile->frames, memcpy(item_new(sizeof own), &own, sizeof own),
                        sizeof own + strlen(own.name) + strlen(own.path));
}

static stack_id intern_stack(struct profile *profile, const struct stack_key *key)
{
    stack_id id;

    if (interned_find(&profile->stacks, key, &id))
        return id;

    size_t bytes = key->depth * sizeof(frame_id);
    struct stack_key *own = item_new(sizeof *own + bytes);
    *own = *key;
    own->frames = bytes ? memcpy(own + 1, key->frames, bytes) : NULL;
    return interned_add(profile, &profile->stacks, own, sizeof *own + bytes);
}

stack_id profile_intern_stack(struct profile *profile, struct stack stack)
{
    struct stack_key key = key_of_stack(stack);

    return intern_stack(profile, &key);
}

static void prefetch_stack(const void *item)
{
    for (size_t offset = 0; offset < 3 * CACHE_LINE; offset += CACHE_LINE)
        __builtin_prefetch((const char *)item - sizeof(id_prefix) + offset);
}

/* In a large profile a look-up misses the cache in the table and then in the stack. The middle loop has
 * nothing else to do, so the processor waits for many of those misses at once. */
void profile_intern_stacks(struct profile *profile, const struct stack *stacks, size_t count, stack_id *ids)
{
    struct stack_key keys[STACK_BATCH];

    for (size_t i = 0; i < count; i++)
        keys[i] = key_of_stack(stacks[i]);
    for (size_t i = 0; i < count; i++) {
        struct stack_key any = {.depth = ANY_DEPTH, .hash = keys[i].hash};
        const void *likely = g_hash_table_lookup(profile->stacks.set, &any);

        if (likely)
            prefetch_stack(likely);
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = intern_stack(profile, &keys[i]);
}

thread_id profile_intern_thread(struct profile *profile, const struct profile_thread *thread)
{
    struct profile_thread own = {thread->pid, thread->tid, intern_string(profile, thread->name)};
    thread_id id;

    if (interned_find(&profile->threads, &own, &id))
        return id;
    return interned_add(profile, &profile->threads, memcpy(item_new(sizeof own), &own, sizeof own),
                        sizeof own);
}

void profile_add_sample(struct profile *profile, const struct sample *sample)
{
    g_array_append_vals(profile->samples, sample, 1);
}

void profile_add_samples(struct profile *profile, struct sample like, uint64_t count)
{
    for (; count; count -= like.count) {
        like.count = MIN(count, UINT32_MAX);
        profile_add_sample(profile, &like);
    }
}

struct run_facts *profile_facts(struct profile *profile)
{
    return &profile->facts;
}

const struct run_facts *profile_read_facts(const struct profile *profile)
{
    return &profile->facts;
}

int64_t facts_sample_time(const struct run_facts *facts)
{
    if (facts->sample_time)
        return facts->sample_time;

    int64_t sampled = facts->duration - facts->suspended;
    /* The last tick may be up to a period before the end. */
    if (!facts->ticks || sampled / (int64_t)(facts->ticks + 1) <= facts->period)
        return facts->period;
    return sampled / (int64_t)facts->ticks;
}

struct run_facts facts_since(struct run_facts facts, const struct run_facts *origin)
{
    facts.start += origin->duration;
    facts.duration -= origin->duration;
    facts.paused -= origin->paused;
    facts.suspended -= origin->suspended;
    facts.ticks -= origin->ticks;
    facts.dropped -= origin->dropped;
    facts.unwind_failures -= origin->unwind_failures;
    return facts;
}

const struct frame *profile_frame(const struct profile *profile, frame_id id)
{
    return profile->frames.items->pdata[id];
}

struct stack profile_stack(const struct profile *profile, stack_id id)
{
    const struct stack_key *stack = profile->stacks.items->pdata[id];

    return (struct stack){stack->frames, stack->depth};
}

void profile_prefetch_stack(const struct profile *profile, stack_id id)
{
    prefetch_stack(profile->stacks.items->pdata[id]);
}

const struct profile_thread *profile_thread(const struct profile *profile, thread_id id)
{
    return profile->threads.items->pdata[id];
}

uint32_t profile_frame_count(const struct profile *profile)
{
    return profile->frames.items->len;
}

uint32_t profile_stack_count(const struct profile *profile)
{
    return profile->stacks.items->len;
}

uint32_t profile_thread_count(const struct profile *profile)
{
    return profile->threads.items->len;
}

const struct sample *profile_samples(const struct profile *profile, size_t *count)
{
    *count = profile->samples->len;
    return (const void *)profile->samples->data;
}

struct sample *profile_edit_samples(struct profile *profile, size_t *count)
{
    *count = profile->samples->len;
    return (void *)profile->samples->data;
}

void profile_keep_samples(struct profile *profile, size_t count)
{
    g_array_set_size(profile->samples, count);
}

void profile_clear_samples(struct profile *profile)
{
    profile_keep_samples(profile, 0);
}

size_t profile_size(const struct profile *profile)
{
    return profile->interned_bytes + profile->samples->len * sizeof(struct sample);
}
