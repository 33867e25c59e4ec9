/* One process under sampling. It finds the interpreter, anew after an exec, and turns threads into samples.
 */
#pragma once

#include "backlog.h"
#include "observer.h"
#include "sampler_options.h"

/* What the subjects of one run share. */
struct sampling {
    struct sampler_options options;
    struct tracer tracer;
    struct known_files *known_files;
    struct objects *objects;
    struct jit_store *jit_store;
    struct backlog *backlog;
    struct profile *profile;
    struct run_facts facts;
    uint64_t samples, running_samples, unreadable;
    int64_t start, due, last_tick; /* on the monotonic clock */
};

struct subject {
    struct process *process;
    struct observer *observer; /* NULL while the process runs no interpreter that we can read */
    GError *failure;           /* why the last search found none */
    bool was_observed;
    bool program_was_observed; /* so if it has no interpreter now, it has shut that down */
    int64_t program_since;     /* when we first saw what it runs now */
    /* The family's own. */
    int64_t children_listed;
    /* Its own. */
    struct sampling *sampling;
    int parent;
    struct symbolizer *symbolizer;
    struct task_stacks *async; /* only with --async */
    struct tasks *tasks;       /* in place of the observer's */
    struct birthmark birthmark;
    int64_t next_look, searched_at, next_search;
};

/* Takes the process. `parent` is 0 for the root of a tree. */
struct subject *subject_new(struct sampling *sampling, struct process *process, int parent);
void subject_free(struct subject *subject);

/* Looks for an interpreter now, unless it has one. */
void subject_search(struct subject *subject, int64_t now);

/* Samples it. False once the process has ended. */
bool subject_tick(struct subject *subject, int64_t now);

/* Whether it runs a Python that we read, or may be about to. */
bool subject_is_awaited(const struct subject *subject, int64_t now);

/* Its threads, as of the last tick; NULL just after a restart. */
struct tasks *subject_tasks(const struct subject *subject);

/* Passes on the samples that it still holds back. */
void subject_count_runs(struct subject *subject);

/* Call when the profile of its `sampling` has changed. */
void subject_use_profile(struct subject *subject);

/* The next tick finds the interpreter again, as after an exec. */
void subject_restart(struct subject *subject);

/* Has the children of all its threads listed again, as a new list of threads needs: that cannot tell which
 * have run since the last time. */
void subject_forget_children(struct subject *subject);
