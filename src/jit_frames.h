/* How frames of generated code appear in a stack of struct named_frame. */
#pragma once

#include "named_frame.h"

/* Appends a frame of generated code; or, if it runs Python frames, marks those that `named` ends in. */
void jit_frames_add(GArray *named, struct profile *profile, const struct jit_code *code, uint64_t pc,
                    bool full_filenames);

/* The same once the sample's raw frames are gone. */
void jit_frames_add_late(GArray *named, struct profile *profile, const struct jit_code *code, uint64_t pc,
                         bool full_filenames);

/* Whether a frame is shown, given the frame that it calls (or NULL). */
bool jit_frame_is_shown(const struct jit_code *code, const struct jit_code *callee, bool with_native);

/* What runs a Python frame, in words. Waits for the name of a hook. */
char *jit_frames_evaluator(const struct named_frame *frame, const struct python_thread *thread,
                           struct objects *objects, const struct site *hook);
