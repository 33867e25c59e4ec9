/* A recording of a set length gets few samples if the machine takes a CPU away meanwhile. These record again
 * and add up, so no sample goes unjudged. */
#pragma once

#include "support/pythons.h"

struct quota {
    long samples;
    const char *pattern; /* of the stacks that count; NULL for all */
    /* The command's rate, to leave out the samples for which the machine kept the thread from stopping. Those
     * end in [unwind failed], and each shows in the summary as 20 ms of dropped ticks. No more are taken out
     * than the summary accounts for. */
    int excuse_late_stops_at;
};

/* Repeats a command that prints folded stacks, and joins what it prints. Expects the quota to be met. */
struct outcome gather(struct quota quota, const char *const *command);

/* The same of `record` on a running target, with further options. */
struct outcome gather_from(const struct child *target, struct quota quota, const char *const *options);
#define record_enough(target, count, of, ...)                                                                \
    gather_from(target, (struct quota){.samples = (count), .pattern = (of)}, WORDS(__VA_ARGS__)).out
