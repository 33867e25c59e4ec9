/* One Python process under observation: its threads, and which of them to read. */
#pragma once

#include "attach.h"
#include "cpython/runtime_watch.h"
#include "cpython/thread_names.h"
#include "jit/hook.h"
#include "jit/jit.h"
#include "profile/profile.h"
#include "read_moving.h"
#include "target/tasks.h"

struct observed_thread {
    int tid;
    uint8_t state; /* STATE_ bits */
    bool unreadable;
    char *name; /* or NULL */
    struct activity activity;
    struct python_thread python; /* the stack is empty if it runs no Python, has ended or could not be read */
    /* The observer's own. */
    struct task *task; /* NULL once it has ended */
    unsigned task_serial;
    int64_t name_due, name_interval;
    bool may_be_renamed; /* it has run since its name was read */
    int64_t spare_until; /* it is not stopped before then */
    guint states_before; /* how many thread states it had at the last look */
    /* The sampler's own. */
    bool run_is_open, run_unwind_failed;
    struct sample run;
    uint64_t run_start;
    GArray *run_waiting;  /* in place of the run's stack, while its names are not known; or NULL */
    uint64_t cpu_counted; /* how much of the task's CPU time has gone to samples, or to `cpu_owed` */
    int64_t cpu_owed;
};

struct observer {
    const struct process *process;
    struct runtime *runtime; /* with any others in its list */
    GPtrArray *threads;      /* oldest first */
    GPtrArray *changed;      /* those that the last look read, or found ended; the others are as they were */
    unsigned dropped;        /* stacks that the last look could not read */
    struct site *hook;       /* the PEP 523 hook at the last look, or NULL */
    /* Optional: called when a thread's stack has been read and the thread is still stopped. Be quick. */
    void (*while_held)(void *held_data, struct observer *observer, struct observed_thread *thread);
    void *held_data;
    /* Its own. */
    struct tracer *tracer;
    struct roster *rosters[MAX_RUNTIMES + 1]; /* one for each runtime, then NULL */
    struct tasks *tasks;
    struct frame_reader *reader;
    struct moving_reader *moving_reader;
    struct thread_names *names[MAX_RUNTIMES];
    struct runtime_watch watch;
    struct jit_store *store; /* this and the next two are NULL until observer_follow_code() */
    struct jit *jit;
    struct hooks *hooks;
    struct native *native; /* NULL while no stack is unwound */
    unsigned wishes;
    bool is_unbuffered; /* python -u, or PYTHONUNBUFFERED */
    unsigned tasks_version;
    int64_t now, roster_due;
};

/* Without a tracer it never stops a thread. Takes `known` and fails as runtime_find() does. */
struct observer *observer_new(const struct process *process, struct tracer *tracer, struct known_files *known,
                              GError **error);

/* The same for runtimes that were found already. Takes them, and looks out for no others. */
struct observer *observer_of(struct runtime *runtime, struct tracer *tracer, GError **error);
void observer_free(struct observer *observer);
typedef struct observer Observer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observer, observer_free)

enum {
    WISH_NATIVE = 1,   /* native frames, and the threads that Python does not know */
    WISH_UNWOUND = 2,  /* stacks are unwound though there is no JIT */
    WISH_PATIENCE = 4, /* a look may wait for symbols */
};

/* Call before the first look, to have it see JIT code and hooks too. Borrows `store`. */
void observer_follow_code(struct observer *observer, struct jit_store *store, unsigned wishes);

/* Brings every thread up to date. The stacks of `changed` can be symbolized until the next look.
 * False if the interpreter is no more: it has shut down, or the process has ended or runs another program.
 * Also if the process has started one more, which takes a new observer. */
bool observer_look(struct observer *observer, int64_t now);

/* Has the next look read every thread. */
void observer_forget(struct observer *observer);
