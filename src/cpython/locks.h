/* Which of the interpreter's locks a thread sleeps on. The futex that the kernel names is the proof: a lock
 * counts only if it leads to that very address. */
#pragma once

#include "cpython/roster.h"
#include "cpython/variables.h"

enum lock_kind {
    LOCK_NONE,
    LOCK_PLAIN,
    LOCK_RECURSIVE,
    LOCK_IMPORT,
    LOCK_CONDITION,
    LOCK_QUEUE,
    LOCK_JOIN,
    /* These two are not found here. */
    LOCK_GIL,
    LOCK_MUTEX,
};

struct lock {
    enum lock_kind kind;
    uint64_t address;
    uint64_t owner;  /* a pthread_t; 0 if the lock records none */
    uint64_t module; /* the name of the module that an import lock guards, or 0 */
    uint64_t inner;  /* the lock that a Condition has let go of */
};

enum {
    LOCK_FRAMES = 4
};

struct sleeper {
    uint64_t futex, sp;
    uint64_t interpreter;
    struct frame_place frames[LOCK_FRAMES]; /* the innermost; zeros past the last */
};

struct locks;

/* Borrows its arguments. `states` are the roster's. */
struct locks *locks_new(struct heap *heap, const GArray *states);
void locks_free(struct locks *locks);

struct lock locks_identify(struct locks *locks, const struct sleeper *sleeper);

/* What the sleeper's code calls the lock: a global, Class.attribute or a local. Printable, or NULL. */
const char *locks_name(struct locks *locks, const struct sleeper *sleeper, uint64_t lock);
