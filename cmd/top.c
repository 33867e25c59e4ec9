#include "commands.h"

bool command_top(G_GNUC_UNUSED char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    return fail(error, "top is not written yet");
}
