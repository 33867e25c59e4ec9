/* What a sample's time was spent on. */
#pragma once

#include "profile/profile.h"

enum time_kind {
    TIME_INTERPRETED,
    TIME_JIT_CODE,
    TIME_JIT_COMPILE,
    TIME_NATIVE,
    TIME_GC,
    TIME_WAITING, /* asleep, for the GIL or anything else */
    TIME_KINDS,
};

/* "interpreted", "JIT code", ... */
const char *time_kind_name(enum time_kind kind);

/* Without native frames, C code counts with the Python code that called it. */
bool time_kind_hides_native(enum time_kind kind, const struct run_facts *facts);

/* The name for a share of that run, which says so. */
const char *time_kind_name_in(enum time_kind kind, const struct run_facts *facts);

/* TIME_KINDS for a marker that says nothing about the code. */
enum time_kind time_kind_of_frame(const struct frame *frame);

/* Of a running thread. The innermost [gc] or [jit compile] claims all below it; else the leaf decides. */
enum time_kind time_kind_of_stack(const struct profile *profile, stack_id stack);

/* Adds one sample to its kind. `known` is a cache for that profile: bytes, cleared when added, empty at
 * first. */
void time_kind_count(const struct profile *profile, const struct sample *sample, GArray *known,
                     uint64_t samples[TIME_KINDS]);

/* Adds every sample of the profile to its kind. */
void time_kind_split(const struct profile *profile, uint64_t samples[TIME_KINDS]);
