/* The clock: looks at every thread of a process on each tick, and fills a profile. */
#pragma once

#include "profile/profile.h"

struct sampler_options {
    int rate;
    gboolean nonblocking;
    gboolean full_filenames;
    char *perf_map;
};
