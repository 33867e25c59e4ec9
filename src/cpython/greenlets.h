/* Parked greenlets. Nothing lists them, so they are sought among all that the collector tracks. */
#pragma once

#include "cpython/heap.h"

bool greenlets_are_loaded(struct heap *heap, uint64_t interpreter);

/* Appends their addresses. False if some may be missing. */
bool greenlets_list(struct heap *heap, uint64_t interpreter, GArray *greenlets);

/* Appends its frames, innermost first; none unless it is parked. False if the chain is broken. */
bool greenlet_frames(struct heap *heap, uint64_t greenlet, GArray *frames);

/* The name that gevent has for it, or else its type's. */
char *greenlet_name(struct heap *heap, uint64_t greenlet);
