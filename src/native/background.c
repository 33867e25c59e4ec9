#include "native/background.h"

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* A batch thread with long turns keeps its share of a CPU, but gives way whenever the sampler wakes. */
void background_give_way(void)
{
    static _Thread_local bool done;
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {.size = sizeof attributes, .policy = SCHED_BATCH, .runtime = 100 * NS_PER_MS};

    if (done)
        return;
    attributes.nice = MIN(nice(0) + 5, 19);
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    done = true;
}

GThreadPool *background_pool(GFunc work, void *data, int threads)
{
    sigset_t all, before;

    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* see target/mapped_file.h */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThreadPool *pool = g_thread_pool_new(work, data, threads, TRUE, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool;
}
