/* One CPython in a process: where its state is, and the layout that fits it. */
#pragma once

#include "cpython/known_files.h"
#include "target/binary.h"

enum {
    MAX_RUNTIMES = 16,       /* in one process */
    MAX_INTERPRETERS = 4096, /* in one runtime */
};

/* Before 3.7 there is no _PyRuntime, only static variables. Their addresses; 0 for one not found. */
struct runtime_statics {
    uint64_t current_thread;
    uint64_t collecting;
    uint64_t gil_pointer;        /* 2.7: to a semaphore */
    uint64_t gil_area, gil_size; /* 3.6: the GIL's futexes are the only ones in here */
};

struct runtime {
    const struct process *process;
    struct binary *binary; /* the executable or libpython */
    struct release release;
    char version[32];
    struct layout layout;
    uint64_t state;        /* _PyRuntime, or 0 */
    uint64_t interpreters; /* holds the head of their list */
    uint64_t code_type, frame_type;
    uint64_t
        function_type; /* only where functions have versions and code objects none, and if it has a symbol */
    struct runtime_statics statics;
    struct runtime *next; /* another in the same process, loaded later; owned */
    unsigned position;    /* in that list */
    GError *passed_over;  /* of the first: why another that is loaded is not in the list, or NULL */
};

/* The list of those that run in a process. ERROR_NOT_PYTHON if it has none loaded; ERROR_NOT_READY if it has
 * one that we cannot read yet. Consults `known`, and adds to it. */
struct runtime *runtime_find(const struct process *process, struct known_files *known, GError **error);
void runtime_free(struct runtime *runtime);
typedef struct runtime Runtime;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runtime, runtime_free)

/* Takes one off a list, to stand alone. */
struct runtime *runtime_take_first(struct runtime **list);

/* The address of the function that runs bytecode, or 0. */
uint64_t runtime_eval_loop(const struct runtime *runtime);
