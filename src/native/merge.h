/* One stack from a thread's Python frames and its native frames. Frames are paired by address, never by
 * counting or by name, so hooks, JITs and stripped interpreters do not throw it off. */
#pragma once

#include "native/unwind.h"

struct python_position {
    uint64_t address; /* of the frame object */
    uint64_t anchor;  /* an address in the native frame that runs it; 0 if the version has none */
};

struct merge_input {
    const struct python_position *python; /* innermost first, as is `native` */
    size_t python_count;
    const GArray *native;
    const struct snapshot *stack;
    bool complete;      /* the unwind */
    uint64_t eval_loop; /* where that function starts, as an address in the interpreter's file */
    bool show_plumbing;
};

struct merged_frame {
    enum {
        MERGED_PYTHON,
        MERGED_NATIVE,
        MERGED_UNWIND_FAILED,
    } kind;
    uint32_t python; /* its index */
    /* For a Python frame, the native frame that runs it, or NULL if none was found. Unless that is the
     * interpreter's, it also follows as a frame of its own. */
    const struct native_frame *native;
};

/* Fills an array of `struct merged_frame`, outermost first. Leaves out the plumbing that can be told without
 * names: the eval loop, `-X perf` stubs, and what starts a Python thread. */
void merge_stacks(const struct merge_input *input, GArray *merged);
