/* What every source of names for generated code implements. jit.c has the list. */
#pragma once

#include "cpython/runtime.h"
#include "jit/regions.h"
#include "jit/store.h"
#include "native/unwind.h"

/* Those after `hint` may be NULL. */
struct jit_source {
    /* The arguments outlive it. */
    void *(*open)(const struct runtime *runtime, struct jit_store *store);
    void (*close)(void *self);
    /* Whether the process shows signs of using it. `regions` is given when the maps were just read. For a
     * process that has no generated code, make one system call at most. */
    bool (*search)(void *self, const struct regions *regions);
    /* From jit_store_intern(); NULL if the code is not its own. `caller` is a return address, or 0. */
    const struct jit_code *(*find)(void *self, uint64_t address, uint64_t caller);
    /* As in struct unwind_helper. False if the code is not its own. */
    bool (*hint)(void *self, const struct native_frame *frame, const struct snapshot *stack,
                 struct unwind_hint *hint);
    /* While a thread is held: names are to be those of this moment. */
    void (*mark)(void *self);
    /* Finishes what `search` began in the background. */
    void (*wait)(void *self);
};

extern const struct jit_source executor_source, gdb_source, jitdump_source, perf_map_source, pyjion_source;

/* How CPython names its `-X perf` stubs, in maps and dumps. */
#define TRAMPOLINE_PREFIX "py::"
#define CPYTHON_JIT "CPython JIT"
