/* The OS threads of a process, and which of them have run. Nothing here disturbs a thread. */
#pragma once

#include "target/process.h"

struct task {
    int tid, inner_tid;
    unsigned serial; /* tells it from an earlier thread with its id */
    bool has_run;    /* since its user last cleared this; true at first */
    bool gone;
    int64_t last_ran; /* when it was last seen to have */
    uint64_t cpu_time, arrivals;
    int schedstat, syscall, stat, children; /* kept open while descriptors last */
};

/* What a thread is doing, as far as the kernel tells without stopping it. */
struct activity {
    bool running;       /* or ready to; the system call and the registers are known only otherwise */
    bool is_not_ending; /* for sure, so task_is_ending() need not be asked */
    long syscall;       /* -1 if it sleeps outside of one */
    uint64_t arguments[6], sp, pc;
};

struct tasks {
    const struct process *process;
    GPtrArray *all;
    GHashTable *by_tid;
    int64_t unaccounted; /* CPU time of the process that is not in the counters of `all` */
    int64_t audited_at, relisted_at;
    bool still; /* the last poll proved that no thread has run since the one before */
    int descriptor_limit;
    unsigned version; /* rises when `all` changes */
};

/* Call while we have one thread. With more, each doubling of our table of descriptors waits some 10 ms for
 * the kernel's readers to finish. */
void tasks_reserve_descriptors(void);

struct tasks *tasks_new(const struct process *process);
void tasks_free(struct tasks *tasks);

/* Adds new threads and frees those that have ended. Drop all pointers to tasks when `version` changes. */
void tasks_relist(struct tasks *tasks);

/* Sets `has_run` on those that have; may relist. Threads that have long been asleep cost nothing. */
void tasks_poll(struct tasks *tasks, int64_t now);

/* tasks_poll() for a process whose threads nobody reads: when one was last seen to run. */
int64_t tasks_last_ran(struct tasks *tasks, int64_t now);

/* tasks_poll() for one. True if it has run since it was last polled, or if the kernel does not tell. */
bool task_poll(struct tasks *tasks, struct task *task, int64_t now);

/* False if the thread has ended. */
bool task_activity(struct tasks *tasks, struct task *task, struct activity *activity);

/* For a thread that is likely to be running: if it is, task_activity() and task_is_ending() in one look. */
bool task_confirm_running(struct tasks *tasks, struct task *task, struct activity *activity);

/* Whether it is on its way out, or is writing a core. It will run no more code, and never stop. */
bool task_is_ending(struct tasks *tasks, struct task *task);

/* A descriptor of one of a thread's files in /proc, or -1. */
int task_open_file(const struct process *process, int tid, const char *name);

/* Whether a thread of any process is neither ready to run nor stopped for its tracer. */
bool task_is_asleep(int pid, int tid);
