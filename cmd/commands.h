/* The commands. Each gets its own name as argv[0]. */
#pragma once

#include "base/error.h"

enum exit_status {
    EXIT_REGRESSION = 1,
    EXIT_TROUBLE = 2,
    EXIT_HUNG = 124,
    EXIT_TROUBLE_WITH_COMMAND = 125, /* a launched command may itself exit with 2 */
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* `status` starts at 0 and becomes our exit status. If a command fails and leaves it 0, EXIT_TROUBLE does. */
typedef bool command_function(char **argv, int *status, GError **error);

command_function command_check, command_diff, command_dump, command_record, command_report, command_snapshot,
    command_top;
