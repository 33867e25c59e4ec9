/* From raw frames to named ones. */
#pragma once

#include "named_frame.h"

/* Interns an array of struct named_frame. `ids` is scratch space. */
stack_id named_frames_intern(const GArray *named, struct profile *profile, GArray *ids);

struct symbolizer;

struct naming_options {
    bool full_filenames;
    bool native; /* else only generated code is shown of a thread's native stack */
    char *const *compilers;
};

struct symbolizer *symbolizer_new(const struct runtime *runtime, struct naming_options options);
void symbolizer_free(struct symbolizer *symbolizer);

/* Where frames are interned from now on. */
void symbolizer_use_profile(struct symbolizer *symbolizer, struct profile *profile);

/* The thread's stack as struct named_frame, outermost first; valid until the next call. */
const GArray *symbolize(struct symbolizer *symbolizer, const struct python_thread *thread);

/* The same for frames that no thread runs. */
const GArray *symbolize_parked(struct symbolizer *symbolizer, const struct raw_stack *stack,
                               uint64_t interpreter);

/* Whether that stack has the marker of a failed unwind. */
bool symbolizer_saw_failure(const struct symbolizer *symbolizer);
