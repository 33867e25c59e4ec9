/* The native stacks of one process's threads: capture, then unwind, then merge. */
#pragma once

#include "native/merge.h"
#include "target/tasks.h"

struct native {
    const struct process *process;
    struct objects *objects;
    struct code_map *map;
    struct unwind_helper helper; /* optional */
    unsigned naps;
    bool patient; /* wait for a file's symbols where the unwind depends on them */
    uint64_t eval_loop;
};

/* Borrows its arguments. */
struct native *native_new(const struct process *process, struct objects *objects,
                          const struct binary *interpreter, uint64_t eval_loop);
void native_free(struct native *native);

/* One thread's. Starts zeroed. */
struct native_stack {
    bool captured;       /* clear it before each attempt */
    bool failed;         /* the unwind did, or there was no capture to unwind */
    bool worth_retrying; /* though the thread has not run: symbols that it needs are being loaded */
    bool is_doubtful;    /* it leads through a library that was first seen after the copy: take another */
    struct snapshot snapshot;
    GArray *frames; /* of struct native_frame */
    GArray *python; /* of struct python_position */
    GArray *merged; /* of struct merged_frame; NULL until the first merge */
};

void native_stack_clear(struct native_stack *stack);

/* While the thread is stopped. */
void native_capture(struct native *native, struct native_stack *stack, const struct registers *registers);

/* While it sleeps. Confirm afterwards that it has not run. */
void native_capture_asleep(struct native *native, struct native_stack *stack,
                           const struct activity *activity);

/* Soon after the capture. Returns room for the thread's Python frames: fill it, innermost first, and merge.
 */
struct python_position *native_unwind(struct native *native, struct native_stack *stack, size_t python_count);
void native_merge(const struct native *native, struct native_stack *stack);
