#include "jit/descriptors.h"

#include "base/hash.h"
#include "base/scheduling.h"
#include "native/background.h"
#include "target/binary.h"

struct descriptors {
    const struct process *process;
    GHashTable *seen;
    GThreadPool *pool; /* or NULL */
    GAsyncQueue *found;
    int closing; /* atomic */
};

struct descriptors *descriptors_new(const struct process *process)
{
    struct descriptors *descriptors = g_new0(struct descriptors, 1);

    descriptors->process = process;
    descriptors->seen = g_hash_table_new(NULL, NULL);
    descriptors->found = g_async_queue_new();
    return descriptors;
}

void descriptors_wait(struct descriptors *descriptors)
{
    if (descriptors->pool)
        g_thread_pool_free(g_steal_pointer(&descriptors->pool), FALSE, TRUE);
}

void descriptors_free(struct descriptors *descriptors)
{
    g_atomic_int_set(&descriptors->closing, true);
    descriptors_wait(descriptors);
    g_async_queue_unref(descriptors->found);
    g_hash_table_unref(descriptors->seen);
    g_free(descriptors);
}

static void search_file(struct descriptors *descriptors, const struct mapping *mapping)
{
    g_autoptr(Binary) binary = binary_open(descriptors->process, mapping);
    uint64_t address = binary ? binary_symbol(binary, "__jit_debug_descriptor") : 0;

    if (address)
        g_async_queue_push(descriptors->found, (void *)address);
}

static void search_in_background(void *job, void *data)
{
    struct descriptors *descriptors = data;
    g_autofree struct mapping *mapping = job;

    scheduling_give_way();
    if (!g_atomic_int_get(&descriptors->closing))
        search_file(descriptors, mapping);
    g_free((char *)mapping->path);
}

void descriptors_search(struct descriptors *descriptors, const struct maps *maps, bool at_once)
{
    for (const struct mapping *mapping = maps->mappings; mapping < maps->mappings + maps->count; mapping++) {
        if (!mapping->executable || !mapping->inode ||
            !g_hash_table_add(descriptors->seen, (void *)hash_mix(mapping->start, mapping->inode)))
            continue;
        if (at_once) {
            search_file(descriptors, mapping);
            continue;
        }
        if (!descriptors->pool)
            descriptors->pool = background_pool(search_in_background, descriptors, 1);

        struct mapping *job = g_memdup2(mapping, sizeof *mapping);
        job->path = g_strdup(mapping->path);
        g_thread_pool_push(descriptors->pool, job, NULL);
    }
}

uint64_t descriptors_take(struct descriptors *descriptors)
{
    return (uint64_t)g_async_queue_try_pop(descriptors->found);
}
