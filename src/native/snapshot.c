#include "native/snapshot.h"

#include "target/memory.h"

enum {
    BLIND_PAGES = 64,  /* copied from a stack that the maps do not have yet */
    HANDLER_PAGES = 8, /* of an alternate signal stack */
    MAX_OVERFLOW = 1 << 20,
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

static bool copy_from(struct snapshot *snapshot, const struct process *process, uint64_t start)
{
    snapshot->start = MAX(start, snapshot->floor);
    snapshot->size = snapshot->top - snapshot->start;
    if (snapshot->size > SNAPSHOT_LIMIT)
        return false;
    reserve(snapshot, snapshot->size);
    return memory_read(process, snapshot->start, snapshot->bytes, snapshot->size);
}

/* The red zone may reach into a page that the stack has not grown into yet. */
static bool copy_to_top(struct snapshot *snapshot, const struct process *process, uint64_t sp)
{
    return copy_from(snapshot, process, sp - ARCH_RED_ZONE) ||
           copy_from(snapshot, process, sp - sp % ARCH_PAGE_SIZE);
}

/* Returns how many bytes are mapped, of at most BLIND_PAGES. */
static size_t copy_pages(const struct process *process, uint64_t start, uint8_t *bytes, size_t count)
{
    struct memory_range pages[BLIND_PAGES];

    for (size_t i = 0; i < count; i++)
        pages[i] =
            (struct memory_range){start + i * ARCH_PAGE_SIZE, bytes + i * ARCH_PAGE_SIZE, ARCH_PAGE_SIZE};
    return memory_read_ranges(process, pages, count) * ARCH_PAGE_SIZE;
}

static void copy_while_mapped(struct snapshot *snapshot, const struct process *process, uint64_t sp)
{
    reserve(snapshot, BLIND_PAGES * ARCH_PAGE_SIZE);
    snapshot->start = sp - sp % ARCH_PAGE_SIZE;
    snapshot->size = copy_pages(process, snapshot->start, snapshot->bytes, BLIND_PAGES);
    snapshot->floor = snapshot->top = 0;
}

/* Returns the stack pointer that the handler has interrupted; `sp`, if that is on no alternate stack. */
static uint64_t copy_handler_stack(struct snapshot *snapshot, const struct process *process, uint64_t sp)
{
    uint8_t bytes[HANDLER_PAGES * ARCH_PAGE_SIZE];
    uint64_t start = (sp - ARCH_RED_ZONE) / ARCH_PAGE_SIZE * ARCH_PAGE_SIZE;
    size_t size = copy_pages(process, start, bytes, HANDLER_PAGES);
    uint64_t interrupted =
        size ? arch_interrupted_sp(bytes + (sp - start), size - MIN(sp - start, size), sp) : 0;

    if (!interrupted)
        return sp;
    g_free(snapshot->handler_bytes);
    snapshot->handler_bytes = g_memdup2(bytes, size);
    snapshot->handler_start = start;
    /* The two stacks may be neighbours. */
    snapshot->handler_size = MIN(size, interrupted - start);
    return interrupted;
}

static bool is_within_bounds(const struct snapshot *snapshot, uint64_t sp)
{
    return sp >= snapshot->floor && sp < snapshot->top;
}

static bool copy_mapping(struct snapshot *snapshot, const struct process *process, const struct maps *maps,
                         uint64_t sp)
{
    return (is_within_bounds(snapshot, sp) || find_bounds(snapshot, maps, sp)) &&
           copy_to_top(snapshot, process, sp);
}

/* A stack that has overflowed ends a little above its pointer. */
static uint64_t end_of_overflowed(const struct maps *maps, uint64_t sp)
{
    for (const struct mapping *mapping = maps->mappings; mapping < maps->mappings + maps->count; mapping++)
        if (mapping->writable && mapping->start - sp < MAX_OVERFLOW)
            return mapping->start;
    return 0;
}

void snapshot_take(struct snapshot *snapshot, const struct process *process, const struct maps *maps,
                   const struct register_set *registers)
{
    uint64_t sp = registers->value[ARCH_SP];

    snapshot->registers = *registers;
    snapshot->handler_size = 0;
    if (!is_within_bounds(snapshot, sp))
        sp = copy_handler_stack(snapshot, process, sp);
    if (copy_mapping(snapshot, process, maps, sp))
        return;
    copy_while_mapped(snapshot, process, sp);
    if (!snapshot->size && !copy_mapping(snapshot, process, maps, end_of_overflowed(maps, sp)))
        snapshot->size = 0;
}

void snapshot_clear(struct snapshot *snapshot)
{
    g_free(snapshot->handler_bytes);
    g_free(snapshot->bytes);
    *snapshot = (struct snapshot){0};
}
