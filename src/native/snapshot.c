#include "native/snapshot.h"

#include "target/memory.h"

enum {
    BLIND_PAGES = 64 /* copied from a stack that the maps do not have yet */
};

static void reserve(struct snapshot *snapshot, size_t size)
{
    if (size > snapshot->capacity) {
        g_free(snapshot->bytes);
        snapshot->capacity = size + size / 2;
        snapshot->bytes = g_malloc(snapshot->capacity);
    }
}

/* The main thread's stack grows down, into the gap below its mapping. */
static bool find_bounds(struct snapshot *snapshot, const struct maps *maps, uint64_t sp)
{
    for (size_t i = 1; i < maps->count; i++) {
        const struct mapping *mapping = &maps->mappings[i];

        if (mapping->end > sp) {
            snapshot->floor = g_str_equal(mapping->path, "[stack]") ? mapping[-1].end : mapping->start;
            snapshot->top = mapping->end;
            return sp >= snapshot->floor && mapping->writable;
        }
    }
    return false;
}

static bool copy_to_top(struct snapshot *snapshot, const struct process *process, uint64_t sp)
{
    snapshot->start = MAX(sp - ARCH_RED_ZONE, snapshot->floor);
    snapshot->size = snapshot->top - snapshot->start;
    if (snapshot->size > SNAPSHOT_LIMIT)
        return false;
    reserve(snapshot, snapshot->size);
    return memory_read(process, snapshot->start, snapshot->bytes, snapshot->size);
}

static void copy_while_mapped(struct snapshot *snapshot, const struct process *process, uint64_t sp)
{
    struct memory_range pages[BLIND_PAGES];

    reserve(snapshot, BLIND_PAGES * ARCH_PAGE_SIZE);
    snapshot->start = sp - sp % ARCH_PAGE_SIZE;
    for (size_t i = 0; i < BLIND_PAGES; i++)
        pages[i] = (struct memory_range){snapshot->start + i * ARCH_PAGE_SIZE,
                                         snapshot->bytes + i * ARCH_PAGE_SIZE, ARCH_PAGE_SIZE};
    snapshot->size = memory_read_ranges(process, pages, BLIND_PAGES) * ARCH_PAGE_SIZE;
    snapshot->floor = snapshot->top = 0;
}

void snapshot_take(struct snapshot *snapshot, const struct process *process, const struct maps *maps,
                   const struct register_set *registers)
{
    uint64_t sp = registers->value[ARCH_SP];
    bool bounded = (sp >= snapshot->floor && sp < snapshot->top) || find_bounds(snapshot, maps, sp);

    snapshot->registers = *registers;
    if (!bounded || !copy_to_top(snapshot, process, sp))
        copy_while_mapped(snapshot, process, sp);
}

void snapshot_clear(struct snapshot *snapshot)
{
    g_free(snapshot->bytes);
    *snapshot = (struct snapshot){0};
}
