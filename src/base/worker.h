/* A thread that makes calls for another, which waits for each. Unlike the caller, it can be ended. */
#pragma once

#include <stdint.h>

typedef void worker_function(void *data);

struct worker;

/* The thread inherits the caller's signal mask. */
struct worker *worker_new(const char *name);

/* Returns once the thread has ended. */
void worker_free(struct worker *worker);

/* Has the thread call `work`. Until that returns, the caller calls `watch` at each `interval`. */
void worker_call(struct worker *worker, worker_function *work, worker_function *watch, int64_t interval,
                 void *data);
