#include "target/libc.h"

#include "target/arch.h"
#include "target/memory.h"

enum {
    MAX_TID = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    MAX_QUEUE = 1024,
    MAX_RANGE_WORDS = 64,
};

struct libc_thread libc_read_thread(const struct process *process, uint64_t pthread)
{
    struct arch_pthread_head head;
    int32_t tid = 0;
    const struct memory_range ranges[] = {{pthread, &head, sizeof head},
                                          {pthread + ARCH_GLIBC_TID, &tid, sizeof tid}};

    if (!memory_read_ranges(process, ranges, G_N_ELEMENTS(ranges)) || head.self != pthread)
        return (struct libc_thread){LIBC_UNKNOWN, 0};

    /* musl's threads form a ring, so one that is its own predecessor is also its own successor. */
    enum libc_kind kind = head.previous == pthread && head.next != pthread ? LIBC_GLIBC : LIBC_MUSL;
    if (kind == LIBC_MUSL)
        tid = head.tid ?: head.old_tid;
    return (struct libc_thread){kind, tid > 0 && tid <= MAX_TID ? tid : 0};
}

struct musl_waiter {
    uint64_t newer, older;
    int32_t state, futex;
};

/* The variable points to its newest waiter. */
bool libc_musl_waits_within(const struct process *process, uint64_t futex, uint64_t start, uint64_t size)
{
    uint64_t words[MAX_RANGE_WORDS], waiter = futex - offsetof(struct musl_waiter, futex);

    if (waiter % sizeof waiter || size > sizeof words || !memory_read(process, start, words, size))
        return false;
    for (int i = 0; waiter && i < MAX_QUEUE; i++) {
        for (size_t j = 0; j < size / sizeof *words; j++)
            if (words[j] == waiter)
                return true;

        uint64_t newer = memory_read_word(process, waiter + offsetof(struct musl_waiter, newer));
        if (memory_read_word(process, newer + offsetof(struct musl_waiter, older)) != waiter)
            return false;
        waiter = newer;
    }
    return false;
}
