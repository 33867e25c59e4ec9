/* From the samples of one run to a summary. */
#pragma once

#include "compare/summary.h"
#include "profile/profile.h"

struct tally;

/* With `cpu_measured`, samples have their `cpu_us`; otherwise those of running threads weigh the same. */
struct tally *tally_new(bool cpu_measured);

/* Counts the profile's samples from `first` on, as those of the time since the last call. */
void tally_add(struct tally *tally, const struct profile *profile, size_t first);

/* Call it before the profile is freed, or another takes its place. */
void tally_settle(struct tally *tally, const struct profile *profile);

/* Frees the tally, and returns a summary of one run. */
struct summary *tally_finish(struct tally *tally);

/* All of the above, for a recording. If it only counts, a sample passes for a millisecond. */
struct summary *tally_recording(const struct profile *profile);
