/* What each thread waits for, who has it, and which threads wait for each other. */
#pragma once

#include "cpython/locks.h"
#include "observer.h"
#include "target/sockets.h"

struct wait {
    struct observed_thread *thread;
    struct lock lock; /* of kind LOCK_NONE if it waits for none that we know */
    char *lock_name;  /* this and the next two are printable, or NULL */
    char *call, *subject;
    bool timed;
    struct wait *owner; /* NULL if the lock records none, or if that thread is gone */
    GPtrArray *inside;  /* for a plain Lock: those that are inside a `with` on it; or NULL */
    bool is_awaited;    /* another waits for it */
    bool in_cycle;
    unsigned visit;
};

struct waits {
    struct wait *all; /* one for each of the observer's threads */
    guint count;
    /* Each is a GPtrArray of struct wait, of which each waits for the next. */
    GPtrArray *deadlocks;
    GPtrArray *suspects; /* these go through a plain Lock, which any thread may yet release */
    GHashTable *inside;
};

/* Call right after a look. */
struct waits *waits_find(struct observer *observer, struct heap *heap, struct sockets *sockets);
void waits_free(struct waits *waits);

static inline struct frame_place place_of(const struct raw_frame *frame)
{
    return (struct frame_place){frame->address, frame->code_address, frame->lasti};
}
