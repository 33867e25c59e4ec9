/* One frame of a stack on its way into a profile. */
#pragma once

#include "jit/jit.h"
#include "profile/profile.h"
#include "read_frames.h"

struct named_frame {
    frame_id id;
    bool unseen; /* a site that is there only to show whether a JIT is compiling */
    bool is_compile_marker;
    const struct raw_frame *raw; /* for a Python frame; else NULL */
    struct site *site; /* native code that is still to be named, in place of `id`: see site_frames.h */
    uint64_t pc;       /* for a native or generated frame */
    const struct late_name *late; /* generated code that is still to be named, in place of `id` */
    /* For a Python frame, if known: the native frame that runs it, and the JIT that made that. */
    const struct native_frame *runner;
    const char *jit;
};
