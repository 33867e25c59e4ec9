/* --hang-timeout: what is done with a command that has run for too long, and with its descendants. */
#pragma once

#include "options.h"

/* To standard error. Processes that are not Python get a line each. */
void hang_print_stacks(int command, const struct target_options *target);

/* Asks them to end, and after a moment kills the rest. The command is left to be waited for. */
void hang_end_processes(int command);
