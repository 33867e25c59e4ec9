#include "stuck/parked.h"

#include "base/hash.h"
#include "cpython/greenlets.h"

enum {
    ATTEMPTS = 4,
    BATCH = 64, /* few enough that most stand still from one read to the next */
};

struct source {
    struct observer *observer;
    struct heap *heap;
    struct asyncio *asyncio; /* NULL for greenlets */
};

void parked_free(struct parked *parked)
{
    g_free(parked->name);
    g_array_unref(parked->stack.frames);
    g_array_unref(parked->awaiters);
    g_free(parked);
}

void parked_list_free(struct parked_list *list)
{
    g_hash_table_unref(list->by_address);
    g_ptr_array_unref(list->all);
    g_free(list);
}

/* NULL if there is nothing to show. */
static struct parked *read_once(const struct source *source, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct parked parked = {.address = address};

    if (source->asyncio) {
        if (!asyncio_is_pending(source->asyncio, address))
            return NULL;
        parked.running = !asyncio_frames(source->asyncio, address, frames);
    } else {
        parked.unreadable = !greenlet_frames(source->heap, address, frames);
        if (!frames->len)
            return NULL;
    }
    parked.name =
        source->asyncio ? asyncio_name(source->asyncio, address) : greenlet_name(source->heap, address);
    parked.stack.frames = g_array_new(FALSE, FALSE, sizeof(struct raw_frame));
    parked.awaiters = g_array_new(FALSE, FALSE, sizeof(struct awaiter));
    if (source->asyncio)
        asyncio_awaiters(source->asyncio, address, parked.awaiters);
    parked.unreadable |=
        !read_frames_at(source->observer->reader, source->heap->view,
                        source->observer->rosters[0]->main_interpreter, frames, &parked.stack);
    return g_memdup2(&parked, sizeof parked);
}

struct parked *parked_task(struct observer *observer, struct heap *heap, struct asyncio *asyncio,
                           uint64_t address)
{
    struct parked *task = read_once(&(struct source){observer, heap, asyncio}, address);

    if (task && task->unreadable)
        g_clear_pointer(&task, parked_free);
    return task;
}

static uint64_t digest(const struct parked *parked)
{
    uint64_t hash = hash_mix(parked->running, parked->name ? g_str_hash(parked->name) : 0);

    for (guint i = 0; i < parked->stack.frames->len; i++) {
        const struct raw_frame *frame = raw_frame_at(&parked->stack, i);

        hash = hash_mix(hash_mix(hash_mix(hash, frame->address), frame->code_address),
                        parked->running ? 0 : frame->position);
    }
    for (guint i = 0; i < parked->awaiters->len; i++)
        hash = hash_mix(hash, g_array_index(parked->awaiters, struct awaiter, i).task);
    return hash;
}

/* Reads each until two reads in a row agree. */
static void read_batch(const struct source *source, const uint64_t *addresses, size_t count,
                       struct parked_list *list)
{
    struct parked *last[BATCH] = {0};
    bool settled[BATCH] = {0};
    struct view *view = source->heap->view;
    struct view_plan plan = {0};
    size_t unsettled = count;

    for (int attempt = 0; attempt < ATTEMPTS && unsettled; attempt++) {
        if (attempt)
            view_learn(view, &plan);
        view_want_plan(view, &plan);
        view_fetch(view);
        for (size_t i = 0; i < count; i++) {
            if (settled[i])
                continue;

            struct parked *now = read_once(source, addresses[i]);
            settled[i] = !now || (last[i] && !now->unreadable && digest(last[i]) == digest(now));
            unsettled -= settled[i];
            g_clear_pointer(&last[i], parked_free);
            last[i] = now;
        }
    }
    view_plan_clear(&plan);
    for (size_t i = 0; i < count; i++) {
        if (!last[i])
            continue;
        if (!settled[i]) {
            last[i]->unreadable = true;
            g_array_set_size(last[i]->stack.frames, 0);
            g_array_set_size(last[i]->awaiters, 0);
        }
        g_ptr_array_add(list->all, last[i]);
        g_hash_table_insert(list->by_address, (void *)last[i]->address, last[i]);
    }
}

static bool list_once(const struct source *source, GArray *addresses)
{
    const struct roster *roster = source->observer->rosters[0];

    view_clear(source->heap->view);
    return source->asyncio ? asyncio_list(source->asyncio, roster->states, addresses)
                           : greenlets_list(source->heap, roster->main_interpreter, addresses);
}

/* "Task-9" comes before "Task-10". */
static int compare_names(const void *left, const void *right)
{
    const struct parked *a = *(struct parked *const *)left, *b = *(struct parked *const *)right;

    return strverscmp(a->name ?: "", b->name ?: "");
}

static struct parked_list *read_all(const struct source *source)
{
    struct parked_list *list = g_new0(struct parked_list, 1);
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    guint count = 0;

    list->all = g_ptr_array_new_with_free_func((GDestroyNotify)parked_free);
    list->by_address = g_hash_table_new(NULL, NULL);
    list->incomplete = true;
    for (int i = 0; i < ATTEMPTS && list->incomplete; i++)
        list->incomplete = !list_once(source, addresses);
    for (guint i = 0; i < addresses->len; i++)
        if (g_hash_table_add(seen, (void *)word_in(addresses, i)))
            g_array_index(addresses, uint64_t, count++) = word_in(addresses, i);
    for (guint i = 0; i < count; i += BATCH)
        read_batch(source, &g_array_index(addresses, uint64_t, i), MIN(BATCH, count - i), list);
    g_ptr_array_sort(list->all, compare_names);
    return list;
}

struct parked_list *parked_tasks(struct observer *observer, struct heap *heap, struct asyncio *asyncio)
{
    struct parked_list *list = read_all(&(struct source){observer, heap, asyncio});

    for (guint i = 0; i < list->all->len; i++) {
        GArray *awaiters = ((struct parked *)list->all->pdata[i])->awaiters;
        guint kept = 0;

        for (guint j = 0; j < awaiters->len; j++) {
            struct awaiter awaiter = g_array_index(awaiters, struct awaiter, j);
            struct parked *parent = g_hash_table_lookup(list->by_address, (void *)awaiter.task);

            if (parent) {
                parent->awaited += awaiter.is_blocked;
                g_array_index(awaiters, struct awaiter, kept++) = awaiter;
            }
        }
        g_array_set_size(awaiters, kept);
    }
    return list;
}

struct parked_list *parked_greenlets(struct observer *observer, struct heap *heap)
{
    return read_all(&(struct source){observer, heap, NULL});
}

const struct parked *parked_parent(const struct parked_list *list, const struct parked *task)
{
    return task->awaiters->len
               ? g_hash_table_lookup(list->by_address,
                                     (void *)g_array_index(task->awaiters, struct awaiter, 0).task)
               : NULL;
}
