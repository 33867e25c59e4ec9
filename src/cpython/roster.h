/* The interpreters of a process and their thread states, reread only when the lists change. */
#pragma once

#include "cpython/runtime.h"
#include "target/view.h"

struct interpreter {
    const struct runtime *runtime;
    uint64_t address, id;
    uint64_t gil, gil_size; /* the memory that its waiters sleep on */
    uint64_t collecting;    /* the address of the collector's flag, or 0 */
};

/* An OS thread has one for each interpreter that it has entered. */
struct thread_state {
    uint64_t address;
    uint64_t pthread; /* threading.get_ident() of the thread that it was made for */
    int inner_tid;    /* of the thread that runs it */
    bool on_musl;
    struct interpreter interpreter;
};

struct roster {
    const struct runtime *runtime;
    struct view *view; /* as of the last refresh; what callers read through it is fetched next time too */
    GArray *states;    /* the newest interpreter's first */
    uint64_t main_interpreter;
    bool stale; /* set it to have the lists read again */
    struct view_plan plan;
    uint64_t digest;
    struct birthmark birthmark;
};

enum roster_status {
    ROSTER_SAME,
    ROSTER_CHANGED,
    ROSTER_LOST, /* the interpreter has shut down, or the process has ended or runs another program */
};

struct roster *roster_new(const struct runtime *runtime);
void roster_free(struct roster *roster);

/* One system call, unless something changed. */
enum roster_status roster_refresh(struct roster *roster);

/* Whether the memory at its address is still that thread state. */
bool thread_state_is_live(struct view *view, const struct thread_state *state);

/* In a free-threaded build: whether it is attached, which is what lets it run Python code. */
bool thread_state_holds_gil(struct view *view, const struct thread_state *state);

/* Of a thread that sleeps on `futex`. */
bool thread_state_waits_for_gil(const struct thread_state *state, uint64_t futex);
