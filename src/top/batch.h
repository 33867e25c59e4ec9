/* What the sampler's thread hands to the view's: the samples of a second or so, and whatever is new in their
 * profile. Interned items never move, so the view reads them in place while the sampler adds more. */
#pragma once

#include "profile/time_kind.h"

/* A stretch of sampling, and what it cost. */
struct span {
    uint64_t ticks;
    int64_t duration, paused;
    int64_t own_cpu; /* ours */
};

void span_add(struct span *to, const struct span *more);

struct batch_stack {
    struct stack stack;
    enum time_kind kind;
};

struct batch {
    GPtrArray *frames, *threads; /* in the order of their ids, going on from the last batch */
    GArray *stacks;              /* likewise: struct batch_stack */
    GArray *samples;
    struct span span;
    struct run_facts facts;
    bool ends_slice;
    struct profile *retired; /* if this is its last batch, which then frees it; else NULL */
};

/* How far a profile has been handed over. Zero the counts for a new one. */
struct batch_cursor {
    uint32_t frames, stacks, threads;
    struct span span;
};

/* Copies the profile's samples. `own_cpu` is our CPU time since the run began. */
struct batch *batch_new(const struct profile *profile, struct batch_cursor *cursor, int64_t own_cpu);
void batch_free(struct batch *batch);
typedef struct batch Batch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
