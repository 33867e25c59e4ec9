/* From raw frames to named ones. */
#pragma once

#include "profile/profile.h"
#include "read_frames.h"

struct named_frame {
    frame_id id;
    const struct raw_frame *raw; /* for a Python frame; else NULL */
    struct site *site; /* native code that is still to be named, in place of `id`: see site_frames.h */
    uint64_t pc;       /* for a native frame */
};

/* Interns an array of them. `ids` is scratch space. */
stack_id named_frames_intern(const GArray *named, struct profile *profile, GArray *ids);

struct symbolizer;

struct symbolizer *symbolizer_new(const struct runtime *runtime, bool full_filenames);
void symbolizer_free(struct symbolizer *symbolizer);

/* Where frames are interned from now on. */
void symbolizer_use_profile(struct symbolizer *symbolizer, struct profile *profile);

/* The thread's stack as struct named_frame, outermost first; valid until the next call. */
const GArray *symbolize(struct symbolizer *symbolizer, const struct python_thread *thread);
