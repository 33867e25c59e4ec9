#include "base/scheduling.h"

#include <linux/sched.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SHORTEST_SLICE (100 * NS_PER_US)
#define LONGEST_SLICE (100 * NS_PER_MS)

/* The start of the kernel's struct sched_attr, whose header clashes with the C library's. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
};

void scheduling_wake_on_time(void)
{
    struct attributes attributes = {0};

    prctl(PR_SET_TIMERSLACK, 1);
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.slice = SHORTEST_SLICE;
        attributes.flags = SCHED_FLAG_RESET_ON_FORK;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

void scheduling_give_way(void)
{
    static _Thread_local bool done;
    struct attributes attributes = {.size = sizeof attributes, .policy = SCHED_BATCH, .slice = LONGEST_SLICE};

    if (done)
        return;
    attributes.nice = MIN(nice(0) + 5, 19);
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    done = true;
}

struct start {
    GThreadFunc work;
    void *data;
    cpu_set_t allowed;
};

static void *unpin_and_work(void *data)
{
    g_autofree struct start *start = data;

    sched_setaffinity(0, sizeof start->allowed, &start->allowed);
    return start->work(start->data);
}

GThread *scheduling_start_here(const char *name, GThreadFunc work, void *data, GError **error)
{
    cpu_set_t allowed, here;

    /* The set is too small for the largest machines. */
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return g_thread_try_new(name, work, data, error);
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);

    struct start *start = g_memdup2(&(struct start){work, data, allowed}, sizeof *start);
    GThread *thread = g_thread_try_new(name, unpin_and_work, start, error);
    sched_setaffinity(0, sizeof allowed, &allowed);
    if (!thread)
        g_free(start);
    return thread;
}
