#include "commands.h"

bool command_dump(G_GNUC_UNUSED char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    return fail(error, "dump is not written yet");
}
