#include "target/memory.h"

#include <errno.h>
#include <limits.h>
#include <sys/uio.h>

#include "base/procfs.h"
#include "target/core.h"

/* The kernel finds a process's memory through one thread, which may end before the others. */
static ssize_t read_through_any_thread(const struct process *process, const struct iovec *local,
                                       const struct iovec *remote, size_t count)
{
    int tried = g_atomic_int_get(&process->stand_in);
    ssize_t size;

    while ((size = process_vm_readv(tried ?: process->pid, local, count, remote, count, 0)) < 0 &&
           errno == ESRCH) {
        int next = procfs_stand_in(process->directory);

        errno = ESRCH;
        if (next == tried)
            break;
        g_atomic_int_set((int *)&process->stand_in, tried = next);
    }
    return size;
}

/* From 1 to IOV_MAX ranges. */
static size_t read_batch(const struct process *process, const struct memory_range *ranges, size_t count)
{
    struct iovec local[IOV_MAX], remote[IOV_MAX];
    size_t i = 0;

    do {
        local[i] = (struct iovec){ranges[i].buffer, ranges[i].size};
        remote[i] = (struct iovec){(void *)ranges[i].address, ranges[i].size};
    } while (++i < count);

    ssize_t left = read_through_any_thread(process, local, remote, count);
    size_t whole = 0;
    while (whole < count && left >= 0 && (size_t)left >= ranges[whole].size)
        left -= (ssize_t)ranges[whole++].size;
    return whole;
}

size_t memory_read_ranges(const struct process *process, const struct memory_range *ranges, size_t count)
{
    size_t done = 0;

    while (process->core && done < count &&
           core_read(process->core, ranges[done].address, ranges[done].buffer, ranges[done].size))
        done++;
    while (!process->core && done < count) {
        size_t batch = MIN(count - done, IOV_MAX);
        size_t whole = read_batch(process, ranges + done, batch);

        done += whole;
        if (whole < batch)
            break;
    }
    return done;
}

bool memory_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    return memory_read_ranges(process, &(struct memory_range){address, buffer, size}, 1) == 1;
}

uint64_t memory_read_word(const struct process *process, uint64_t address)
{
    uint64_t word;

    return memory_read(process, address, &word, sizeof word) ? word : 0;
}
