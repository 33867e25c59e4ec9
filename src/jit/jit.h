/* The generated code of one process: whether there is any, and what each frame of it is.
 *
 * Until a JIT shows itself, no stack is unwound and no system call is made for each sample. It shows by a
 * file, by a PC outside the libraries, or by executable memory that no file backs. */
#pragma once

#include "cpython/runtime.h"
#include "jit/store.h"
#include "native/unwind.h"

struct jit;

/* Borrows its arguments. After this call, only a `patient` one waits for what it would else load in the
 * background. */
struct jit *jit_new(const struct runtime *runtime, struct jit_store *store, bool patient);
void jit_free(struct jit *jit);

/* Whether stacks must be unwound to be true. Once so, always so. */
bool jit_is_present(const struct jit *jit);

/* Whether CPython's own JIT has shown itself. */
bool jit_has_traces(const struct jit *jit);

/* Call on each tick. `any_ran` tells whether the process may have changed since the last. */
void jit_tick(struct jit *jit, int64_t now, bool any_ran);

/* A thread runs without the GIL, called from the place in Python that `call` stands for. True if it is worth
 * a stop to see where. */
bool jit_wants_pc(struct jit *jit, uint64_t call);

/* A thread is stopped anyway. True if its PC is worth the moment that it takes to read, as it is now and
 * then. */
bool jit_wants_glance(struct jit *jit);

/* Tell it of every PC that is read. */
void jit_notice_pc(struct jit *jit, uint64_t pc);

/* Call while a thread stands still: names are to be those of that moment. */
void jit_mark(struct jit *jit);

struct unwind_helper jit_unwind_helper(struct jit *jit);

struct jit_frame {
    const struct jit_code *code; /* NULL for a frame in a file */
    struct late_name *late;      /* if it is unknown, but may yet be announced */
};

/* Fills an array of `struct jit_frame`, with one for each `struct native_frame`. */
void jit_describe(struct jit *jit, const GArray *native, GArray *frames);

/* Looks for the late names once more, and awaits none of them any longer. */
void jit_give_up(struct jit *jit);
