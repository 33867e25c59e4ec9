/* The samples of each thread in order of time, for formats that lay them along an axis. */
#pragma once

#include "profile/profile.h"

struct track {
    struct profile_thread thread; /* under the last name that it had */
    const struct sample *runs;
    size_t count;
};

/* The length of a sample on the axis: a millisecond if the profile only counts. */
int64_t timeline_step(const struct profile *profile);

/* An array of struct track, by process and thread id. It reorders the profile's samples, and evens out the
 * jitter in their times: a run lasts `count` steps, and the next follows at once or at least a step later. */
GArray *timeline_tracks(struct profile *profile);

/* When a run ends, or its first `count` samples do. */
int64_t timeline_end(const struct sample *run, uint32_t count, int64_t step);

/* How many samples of a run come before `time`. */
uint32_t timeline_count_before(const struct sample *run, int64_t time, int64_t step);

/* "Worker (41)", safe to print. Free it. */
char *timeline_track_name(const struct track *track);
