/* Stopping one thread for a moment, and letting it go as if nothing had happened. Every ptrace call is here.
 *
 * Make all calls from one thread, with SIGCHLD and the terminal's stop signals blocked: were we stopped
 * while holding a thread, it would stay stopped with us. */
#pragma once

#include <signal.h>

#include "target/arch.h"
#include "target/tasks.h"

struct tracer {
    GArray *stragglers; /* threads that were asked to stop and have not yet */
    int64_t paused;     /* the time that threads were held, in all */
    int own_child;      /* a command that we started, whose exit status is not ours to take; or 0 */
    unsigned slow_stops;
};

enum pause_status {
    PAUSE_HELD,
    PAUSE_LATE,    /* it is waiting for a CPU or busy in the kernel, and will stop before it runs any code */
    PAUSE_GONE,    /* it has ended */
    PAUSE_REFUSED, /* we may not trace it, or somebody else does */
};

struct pause {
    enum pause_status status;
    struct registers registers; /* after attach_read_registers() */
    struct tracer *tracer;
    int pid, tid;
    int signal; /* that was on its way to the thread */
    int64_t since;
};

/* Blocks the signals named above, and adds them to `blocked`. */
void attach_block_signals(sigset_t *blocked);

void tracer_init(struct tracer *tracer, int own_child);

void tracer_clear(struct tracer *tracer);

/* Call before turning to other work. It gives up after a moment; the kernel frees what is left at our exit.
 */
void tracer_wait_for_stragglers(struct tracer *tracer);

/* Call on SIGCHLD while there are stragglers. */
void tracer_release_stragglers(struct tracer *tracer);

/* Waits at most `patience` for the thread to stop. Use as CLEANUP(attach_resume). */
struct pause attach_pause(struct tracer *tracer, const struct process *process, int tid, int64_t patience);
void attach_read_registers(struct pause *pause);
void attach_resume(struct pause *pause);

/* Whether a stop can make this system call return less than was asked for. */
bool attach_cuts_short(const struct activity *call);
