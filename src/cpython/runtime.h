/* Finding CPython in a process, and the layout that fits it. */
#pragma once

#include "cpython/known_files.h"
#include "target/binary.h"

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
    uint64_t code_type;
    struct runtime_statics statics;
};

/* ERROR_NOT_PYTHON if the process has no interpreter loaded; ERROR_NOT_READY if it has one that we cannot
 * read yet. Consults `known`, and adds to it. */
struct runtime *runtime_find(const struct process *process, struct known_files *known, GError **error);
void runtime_free(struct runtime *runtime);
typedef struct runtime Runtime;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runtime, runtime_free)
