/* The clock: looks at every thread of a process tree on each tick, and fills a profile. */
#pragma once

#include <signal.h>

#include "profile/profile.h"
#include "sampler_options.h"

enum sampler_stop {
    SAMPLER_DEADLINE,
    SAMPLER_SIGNAL,
    SAMPLER_TARGET_ENDED,
};

struct sampler;

/* `signals` are blocked by the caller, and end sampler_run() when sent to the process. A process that we
 * `launched` may take any time to become Python or to start one; of another, it or a descendant must be
 * Python now. */
struct sampler *sampler_new(int pid, bool launched, const struct sampler_options *options,
                            const sigset_t *signals, GError **error);
void sampler_free(struct sampler *sampler);

/* Samples into `profile` until `deadline` on the monotonic clock. The profile is complete on return, and may
 * be another one each time. */
enum sampler_stop sampler_run(struct sampler *sampler, struct profile *profile, int64_t deadline,
                              siginfo_t *signal);

/* Switches native frames on or off, between two runs. Not for a sampler that is `nonblocking`. */
void sampler_set_native(struct sampler *sampler, bool native);

/* A sample that waits for a library's symbols, or for a JIT to name its code, is added by a later
 * sampler_run(). This waits for them, and adds all such samples to the last profile. */
void sampler_flush(struct sampler *sampler);

const struct run_facts *sampler_facts(const struct sampler *sampler);

/* Samples so far: of all threads, and of those that were running. */
void sampler_count(const struct sampler *sampler, uint64_t *all, uint64_t *running);

/* Of those that were dropped, the stacks that could not be read. The rest are ticks that came too late. */
uint64_t sampler_unreadable(const struct sampler *sampler);

/* Of the samples that have reached a profile, by enum time_kind. */
const uint64_t *sampler_time_split(const struct sampler *sampler);

const struct jit_store *sampler_jit_store(const struct sampler *sampler);

/* Why no interpreter was ever read, or NULL if one was. */
const GError *sampler_failure(const struct sampler *sampler);

/* How many processes seemed to run Python but could not be read, and why, for one of them. */
unsigned sampler_left_out(const struct sampler *sampler, const GError **example);

/* Appends the ids of those followed that still live, Python or not, orphans included. */
void sampler_list_processes(const struct sampler *sampler, GArray *pids);
