/* asyncio's tasks, on any event loop: where each is suspended, and who awaits it. */
#pragma once

#include "cpython/heap.h"
#include "cpython/roster.h"

struct asyncio;

/* Borrows `heap`. NULL unless the interpreter has imported asyncio, of 3.8 or later. */
struct asyncio *asyncio_find(struct heap *heap, uint64_t interpreter);
void asyncio_free(struct asyncio *asyncio);

/* Appends the addresses of all tasks; some may be done. False if a list changed under us. */
bool asyncio_list(struct asyncio *asyncio, const GArray *states, GArray *tasks);

/* Appends tasks of which one may be running on that thread state. */
void asyncio_list_running(struct asyncio *asyncio, uint64_t state, GArray *tasks);

bool asyncio_is_pending(struct asyncio *asyncio, uint64_t task);

/* Valid UTF-8, or NULL. */
char *asyncio_name(struct asyncio *asyncio, uint64_t task);

/* The frame of the task's own coroutine; 0 if that is not written in Python. */
uint64_t asyncio_root_frame(struct asyncio *asyncio, uint64_t task);

/* Appends its chain of awaits, innermost first. False if it is running: then there is only the root frame. */
bool asyncio_frames(struct asyncio *asyncio, uint64_t task, GArray *frames);

struct awaiter {
    uint64_t task;
    bool is_blocked; /* else it is in the body of the TaskGroup, and has yet to wait */
};

/* Appends them, also those that go through gather(), wait(), wait_for(), shield() or a TaskGroup. */
void asyncio_awaiters(struct asyncio *asyncio, uint64_t task, GArray *awaiters);
