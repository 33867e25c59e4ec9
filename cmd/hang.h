/* --hang-timeout: what is done with a command that has run for too long, and with its descendants. */
#pragma once

#include "options.h"

/* Prints their stacks to standard error, asks them to end, and after a moment kills the rest. `pids` starts
 * with the command, which is left to be waited for, and may add orphans of its tree. */
void hang_end(GArray *pids, const struct target_options *target);
