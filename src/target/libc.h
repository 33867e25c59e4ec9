/* What glibc and musl keep about threads. Which of the two it is shows in the records themselves. */
#pragma once

#include "target/process.h"

enum libc_kind {
    LIBC_UNKNOWN,
    LIBC_GLIBC,
    LIBC_MUSL,
};

struct libc_thread {
    enum libc_kind kind; /* unknown if there is no thread's record at that address */
    int tid;             /* as the process knows it; 0 once the thread has ended */
};

/* `pthread` is a pthread_t. */
struct libc_thread libc_read_thread(const struct process *process, uint64_t pthread);

/* musl's threads wait for a condition variable on a word of their own stack. Whether the thread that sleeps
 * on `futex` is queued on one that lies in this range. */
bool libc_musl_waits_within(const struct process *process, uint64_t futex, uint64_t start, uint64_t size);
