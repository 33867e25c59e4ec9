/* The dump, for other commands. */
#pragma once

#include <stdio.h>

#include "sampler.h"

/* Prints every stack of a process as `pyframetop dump` does. If it is `our_child`, its exit status is left
 * for the caller to wait for. The caller must not be holding any of its threads. */
bool dump_stacks(int pid, bool our_child, const struct sampler_options *sampling, FILE *out, GError **error);
