/* The generated code of one process: whether there is any, and what it is called. */
#pragma once

#include "target/process.h"

struct jit;

struct jit *jit_new(const struct process *process);
void jit_free(struct jit *jit);

/* Whether a running thread's PC is worth a stop. Until it is, this makes a system call only now and then. */
bool jit_is_present(struct jit *jit, int64_t now);

/* Call while the thread is held: names are those that held at that moment. */
void jit_mark(struct jit *jit);

/* NULL if nothing names the address. Valid until the next call. */
const char *jit_name(struct jit *jit, uint64_t address);
