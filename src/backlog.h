/* Samples that wait for the names of native or generated code, so that the sampler never has to. They reach
 * the profile in the order in which they were added. */
#pragma once

#include "profile/time_kind.h"
#include "site_frames.h"

struct backlog;

/* Borrows `objects`. */
struct backlog *backlog_new(struct objects *objects, struct naming_options options);
void backlog_free(struct backlog *backlog);

void backlog_set_naming(struct backlog *backlog, struct naming_options options);

/* Where samples go from now on. Call backlog_settle() while the last profile still exists. */
void backlog_use_profile(struct backlog *backlog, struct profile *profile);

/* Interns a stack of struct named_frame if all its names are known. Otherwise returns a copy to keep. */
GArray *backlog_intern(struct backlog *backlog, const GArray *named, stack_id *stack);

/* `waiting` is NULL, or what backlog_intern() returned in place of the sample's stack. */
void backlog_add(struct backlog *backlog, const struct sample *sample, GArray *waiting);

/* Passes on some of the samples that are ready; few enough not to delay a tick. */
void backlog_advance(struct backlog *backlog);

/* Passes on what it can, and makes the rest independent of the profile. */
void backlog_settle(struct backlog *backlog);

/* Waits for the names, and passes on everything. */
void backlog_flush(struct backlog *backlog);

/* The samples passed on so far, to any profile, by enum time_kind. */
const uint64_t *backlog_time_split(const struct backlog *backlog);
