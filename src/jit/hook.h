/* The PEP 523 hook: a function that an interpreter calls in place of its own eval loop. */
#pragma once

#include "cpython/runtime.h"
#include "jit/store.h"
#include "target/view.h"

struct hooks;

struct hooks *hooks_new(const struct runtime *runtime, struct jit_store *store);
void hooks_free(struct hooks *hooks);

/* The hook that is set now, or NULL. Adds it to the store's, and has its name loaded in the background. */
struct site *hooks_read(struct hooks *hooks, struct view *view, uint64_t interpreter);
