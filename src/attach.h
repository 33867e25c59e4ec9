/* Stopping one thread for a moment, and letting it go as if nothing had happened. Every ptrace call is here,
 * or in cut_write.c.
 *
 * Stop threads only inside tracer_run(), with SIGCHLD and the terminal's stop signals blocked: were we
 * stopped while holding a thread, it would stay stopped with us. */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "base/worker.h"
#include "cut_write.h"
#include "target/tasks.h"

/* The name of the thread that traces, by which one pyframetop knows another. */
#define TRACER_NAME "pyframetop"

struct tracer {
    GArray *stragglers; /* of struct tracee: those that are to stop and have not yet */
    int64_t paused;     /* the time that threads were held, in all */
    int own_child;      /* a command that we started, whose exit status is not ours to take; or 0 */
    unsigned slow_stops;
    bool is_leaving;       /* no thread may be sent on any more */
    struct worker *worker; /* or NULL */
    /* The caller of tracer_run() looks at these two. */
    GMutex stragglers_lock;
    atomic_int current; /* the thread that is being stopped or held, unless it is a main thread; or 0 */
};

enum pause_status {
    PAUSE_HELD,
    PAUSE_LATE,    /* it is waiting for a CPU or busy in the kernel, and will stop before it runs any code */
    PAUSE_GONE,    /* it has ended */
    PAUSE_REFUSED, /* we may not trace it, or somebody else does */
};

struct tracee {
    int pid, tid;
    bool drops_short_writes; /* see cut_write.h */
    struct cut_write write;
};

struct pause {
    enum pause_status status;
    struct registers registers; /* after attach_read_registers() */
    struct tracer *tracer;
    struct tracee thread;
    enum stop_cause cause;
    int signal; /* that was on its way to the thread */
    int64_t since;
};

/* Blocks the signals named above, and adds them to `blocked`. */
void attach_block_signals(sigset_t *blocked);

void tracer_init(struct tracer *tracer, int own_child);

void tracer_clear(struct tracer *tracer);

/* Calls `work` on a thread of the tracer's own. On return no thread is held or will stop for us, so the
 * caller may block or be suspended. Signals that are meant for `work` must be sent to the process. */
void tracer_run(struct tracer *tracer, worker_function *work, void *data);

/* Call before `work` blocks. Waits a moment for those stragglers that are about to stop. */
void tracer_wait_for_stragglers(struct tracer *tracer);

/* Call on SIGCHLD while there are stragglers. */
void tracer_release_stragglers(struct tracer *tracer);

/* Waits at most `patience` for the thread to stop, and not for one that has gone to sleep.
 * Use as CLEANUP(attach_resume). */
struct pause attach_pause(struct tracer *tracer, struct tracee thread, int64_t patience);
void attach_read_registers(struct pause *pause);
void attach_resume(struct pause *pause);

/* Whether a stop can make this system call return less than was asked for. */
bool attach_cuts_short(const struct activity *call);
