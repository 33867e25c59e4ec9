/* Finishing a write that one of our stops has cut short. For attach.c.
 *
 * A stop makes a write to a full pipe or socket return early. Programs must expect that, but an interpreter
 * with unbuffered standard streams drops the rest. So the thread is sent back into the call for the rest, and
 * followed until it comes out, where it is given the sum. */
#pragma once

#include "target/arch.h"

/* Starts zeroed. */
struct cut_write {
    enum {
        CUT_NONE,
        CUT_RESTARTING,
        CUT_WRITING,
    } stage;
    struct registers registers; /* as the cut left them */
};

enum stop_cause {
    STOP_ASKED_FOR,
    STOP_AT_CALL,   /* it enters or leaves a system call */
    STOP_BY_OTHERS, /* a signal or job control, which would have cut the write short without us */
};

/* Call at each stop of such an interpreter's thread, in place of letting it go. True if it has been sent on,
 * and will stop again. Unless `may_go_on`, it is left with what has been written so far. */
bool cut_write_advance(struct cut_write *cut, int tid, enum stop_cause cause, bool may_go_on);
