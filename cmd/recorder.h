/* Takes samples to the outputs of `record` without holding up the sampling.
 *
 * The caller's thread only encodes each batch as a piece of a recording. A second thread compresses it and
 * appends it to every pprof output, and to a nameless spool file if there are outputs in other formats.
 * A third writes those from the spool. */
#pragma once

#include "outputs.h"

struct recorder_options {
    const struct outputs *outputs;
    struct document document; /* all but its profile */
    int pid;                  /* for %p */
    int64_t every;            /* the time that each file covers; 0 for one file */
    int keep;                 /* how many of them stay; 0 for all */
};

enum recorder_step {
    RECORDER_GO_ON,
    RECORDER_NEW_PROFILE, /* another profile comes next */
    RECORDER_SNAPSHOT,    /* bring every output up to date */
    RECORDER_NEXT_FILE,
    RECORDER_END,
};

struct recorder;

/* Whether a name has %t where it counts. */
bool recorder_name_has_time(const char *pattern);

/* Start it after the session, so that its threads inherit the blocked signals. */
struct recorder *recorder_new(const struct recorder_options *options);

/* Takes the profile's samples, and clears them. False once an output has failed. */
bool recorder_add(struct recorder *recorder, struct profile *profile, enum recorder_step step);

/* After RECORDER_END. Waits until all is written or given up (see stream.h), and frees the recorder. */
bool recorder_finish(struct recorder *recorder, GError **error);
