/* The dump, for other commands. */
#pragma once

#include <stdio.h>

#include "sampler.h"

/* Prints every stack of these processes as `pyframetop dump` does, or a line on why there is none. The exit
 * status of `own_child` is left for the caller to wait for. The caller must not be holding any thread. */
void dump_each(const GArray *pids, int own_child, const struct sampler_options *sampling, FILE *out);
