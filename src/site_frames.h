/* The second step of naming: each native site in a stack becomes its function and the calls inlined there.
 * It is a step of its own because it may have to be put off until a library's symbols are loaded. */
#pragma once

#include "symbolize.h"

struct site_frames;

struct site_frames *site_frames_new(struct naming_options options);
void site_frames_free(struct site_frames *frames);

void site_frames_set_options(struct site_frames *frames, struct naming_options options);

/* Where frames are interned from now on. */
void site_frames_use_profile(struct site_frames *frames, struct profile *profile);

/* Whether every site and late name in an array of struct named_frame has its names. Never waits; asks for
 * those missing. */
bool site_frames_are_ready(const GArray *named);

/* Once they are ready: the same stack with an id for each frame, and without plumbing. Valid until the next
 * call. */
const GArray *site_frames_expand(struct site_frames *frames, const GArray *named);
