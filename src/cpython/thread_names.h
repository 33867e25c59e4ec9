/* The names that the threading module has for threads. */
#pragma once

#include "cpython/objects.h"
#include "cpython/runtime.h"

struct thread_names {
    const struct runtime *runtime;
    uint64_t active;     /* threading._active, once the module is imported */
    GHashTable *threads; /* the Thread objects, by the hash of their ident */
};

struct thread_names *thread_names_new(const struct runtime *runtime);
void thread_names_free(struct thread_names *names);

/* Reads which threads the module knows, as `view` shows it. */
void thread_names_load(struct thread_names *names, struct view *view, uint64_t main_interpreter);

/* NULL if the module did not know the thread. */
char *thread_names_get(struct thread_names *names, struct view *view, uint64_t pthread);
