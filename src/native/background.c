#include "native/background.h"

#include <signal.h>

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
