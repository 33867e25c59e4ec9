/* A thread's registers and a copy of its stack: all that unwinding needs of the moment. */
#pragma once

#include "target/arch_unwind.h"
#include "target/maps.h"

enum {
    SNAPSHOT_LIMIT = 64 << 20 /* bytes of stack */
};

/* Starts zeroed. Keep one for each thread: it remembers where that thread's stack ends. */
struct snapshot {
    struct register_set registers; /* of a sleeping thread, PC, SP and arguments */
    uint64_t start;                /* the address of bytes[0] */
    size_t size, capacity;
    uint8_t *bytes;
    uint64_t floor, top; /* stack pointers from `floor` up need the bytes below `top` */
    /* While a handler runs on an alternate signal stack, that. The above is then the stack it interrupted. */
    uint64_t handler_start;
    size_t handler_size;
    uint8_t *handler_bytes;
};

/* Copies the stack, in one system call as a rule. The thread must stand still. `maps` may be out of date. */
void snapshot_take(struct snapshot *snapshot, const struct process *process, const struct maps *maps,
                   const struct register_set *registers);

void snapshot_clear(struct snapshot *snapshot);

static inline bool snapshot_in_handler(const struct snapshot *snapshot, uint64_t address)
{
    return address - snapshot->handler_start < snapshot->handler_size;
}

static inline bool snapshot_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    bool in_handler = snapshot_in_handler(snapshot, address);
    uint64_t offset = address - (in_handler ? snapshot->handler_start : snapshot->start);
    size_t size = in_handler ? snapshot->handler_size : snapshot->size;

    if (offset >= size || size - offset < sizeof *word)
        return false;
    memcpy(word, (in_handler ? snapshot->handler_bytes : snapshot->bytes) + offset, sizeof *word);
    return true;
}
