/* Finds each __jit_debug_descriptor in a process. It is often a local symbol of a huge library, so the search
 * runs in the background. */
#pragma once

#include "target/maps.h"

struct descriptors;

struct descriptors *descriptors_new(const struct process *process);
void descriptors_free(struct descriptors *descriptors);

/* Starts on the files that it has not seen before, or finishes them `at_once`. */
void descriptors_search(struct descriptors *descriptors, const struct maps *maps, bool at_once);
void descriptors_wait(struct descriptors *descriptors);

/* The address of one that was found and not yet taken, or 0. */
uint64_t descriptors_take(struct descriptors *descriptors);
