/* The stacks that no thread is running: asyncio's tasks and greenlets. Reading them stops nothing. */
#pragma once

#include "cpython/asyncio.h"
#include "observer.h"

struct parked {
    uint64_t address;
    char *name;             /* valid UTF-8, or NULL */
    struct raw_stack stack; /* can be symbolized until the observer's next look */
    bool unreadable;        /* it changed each time that it was read */
    /* Of a task. */
    bool running;     /* then the stack has only its outer end */
    GArray *awaiters; /* of struct awaiter */
    guint awaited;    /* how many tasks it is blocked on */
};

struct parked_list {
    GPtrArray *all;
    GHashTable *by_address;
    bool incomplete;
};

struct parked_list *parked_tasks(struct observer *observer, struct heap *heap, struct asyncio *asyncio);
struct parked_list *parked_greenlets(struct observer *observer, struct heap *heap);
void parked_list_free(struct parked_list *list);

/* The first task that awaits it, or NULL. */
const struct parked *parked_parent(const struct parked_list *list, const struct parked *task);

/* One task, read once through the heap's view as it is. NULL if it is done or cannot be read. */
struct parked *parked_task(struct observer *observer, struct heap *heap, struct asyncio *asyncio,
                           uint64_t address);
void parked_free(struct parked *parked);
