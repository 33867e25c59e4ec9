/* Tells a thread that sleeps for want of work from one that sleeps in the middle of it. */
#pragma once

#include <stdint.h>

#include "profile/frame.h"

enum idle_role {
    ROLE_NONE,      /* not Python */
    ROLE_OTHER,     /* the program's own code, or a library's */
    ROLE_PRIMITIVE, /* the standard library's machinery for threads and waiting */
    ROLE_WAIT,      /* a primitive that is idle if a thread's first function calls it */
    ROLE_TAKE,      /* one that is idle if its first or second function does */
    ROLE_LOOP,      /* where a well-known pool, server or event loop waits for work */
};

enum idle_role idle_role_of(const struct frame *frame);

/* Start with zeroes, and give it the role of each frame from the outermost on. */
struct idle_judge {
    uint32_t callers; /* frames that are not primitives */
    enum idle_role innermost, primitive;
};

void idle_judge_frame(struct idle_judge *judge, enum idle_role role);
bool idle_verdict(const struct idle_judge *judge);
