#include "base/worker.h"

#include "base/clock.h"
#include "base/scheduling.h"

struct call {
    worker_function *work; /* NULL ends the thread */
    void *data;
};

struct worker {
    GThread *thread;
    GAsyncQueue *asked, *done;
};

static void *serve(void *data)
{
    struct worker *worker = data;

    for (struct call *call; (call = g_async_queue_pop(worker->asked))->work;) {
        call->work(call->data);
        g_async_queue_push(worker->done, call);
    }
    return NULL;
}

struct worker *worker_new(const char *name)
{
    struct worker *worker = g_new(struct worker, 1);

    worker->asked = g_async_queue_new();
    worker->done = g_async_queue_new();
    worker->thread = scheduling_start_here(name, serve, worker, NULL);
    if (!worker->thread)
        g_error("cannot start a thread: raise the limit on processes");
    return worker;
}

void worker_free(struct worker *worker)
{
    struct call end = {0};

    g_async_queue_push(worker->asked, &end);
    g_thread_join(worker->thread);
    g_async_queue_unref(worker->asked);
    g_async_queue_unref(worker->done);
    g_free(worker);
}

void worker_call(struct worker *worker, worker_function *work, worker_function *watch, int64_t interval,
                 void *data)
{
    struct call call = {work, data};

    g_async_queue_push(worker->asked, &call);
    while (!g_async_queue_timeout_pop(worker->done, interval / NS_PER_US))
        watch(data);
}
