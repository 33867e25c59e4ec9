/* Narrowing a profile to some threads, a stretch of time, or the stacks that pass through some frames. */
#pragma once

#include "profile/profile.h"

/* What is NULL or 0 lets everything pass. */
struct filter {
    char **threads;   /* ids, or names with * and ? */
    char **processes; /* ids */
    int64_t from, to; /* since the start of the run */
    GRegex *focus;    /* some label of the stack must match */
    GRegex *ignore;   /* none may */
};

/* Drops the samples that do not pass. The facts stay those of the whole run. */
void filter_apply(const struct filter *filter, struct profile *profile);
