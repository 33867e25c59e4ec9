/* A thread's registers and a copy of its stack: all that unwinding needs of the moment. */
#pragma once

#include "target/arch_unwind.h"
#include "target/maps.h"

enum {
    SNAPSHOT_LIMIT = 64 << 20 /* bytes of stack */
};

/* Starts zeroed. Keep one for each thread: it remembers where that thread's stack ends. */
struct snapshot {
    struct register_set registers; /* of a sleeping thread, only PC and SP are known */
    uint64_t start;                /* the address of bytes[0] */
    size_t size, capacity;
    uint8_t *bytes;
    uint64_t floor, top; /* stack pointers from `floor` up need the bytes below `top` */
};

/* Copies the stack, in one system call as a rule. The thread must stand still. `maps` may be out of date. */
void snapshot_take(struct snapshot *snapshot, const struct process *process, const struct maps *maps,
                   const struct register_set *registers);

void snapshot_clear(struct snapshot *snapshot);

static inline bool snapshot_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - snapshot->start;

    if (offset >= snapshot->size || snapshot->size - offset < sizeof *word)
        return false;
    memcpy(word, snapshot->bytes + offset, sizeof *word);
    return true;
}
