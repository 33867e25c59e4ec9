#include "commands.h"

bool command_record(G_GNUC_UNUSED char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    return fail(error, "record is not written yet");
}
