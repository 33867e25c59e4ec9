/* --async: stacks as asyncio sees them. A task's frames lie under those of the tasks that await it. */
#pragma once

#include "backlog.h"
#include "observer.h"

struct task_stacks;

/* Borrows its arguments, and takes the observer's `while_held`. */
struct task_stacks *task_stacks_new(struct observer *observer, struct symbolizer *symbolizer,
                                    struct backlog *backlog);
void task_stacks_free(struct task_stacks *stacks);

/* Call before each look. */
void task_stacks_prepare(struct task_stacks *stacks, int64_t now);

/* In place of symbolize(), for a thread that the last look has read. */
const GArray *task_stacks_symbolize(struct task_stacks *stacks, struct profile *profile,
                                    const struct observed_thread *thread);

/* The present tick: how many came before it, and its time since the start. */
struct moment {
    uint64_t tick;
    int64_t time;
};

/* After a look: from now on, each task that waits for something other than a task has a sleeping sample in
 * every tick. */
void task_stacks_find_waiting(struct task_stacks *stacks, struct profile *profile, struct moment moment);

/* Passes on those samples so far. */
void task_stacks_count_waiting(struct task_stacks *stacks, struct moment moment);

/* Call when the profile changes. */
void task_stacks_forget(struct task_stacks *stacks);
