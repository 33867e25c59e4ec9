/* pyframetop diff: what changed between two snapshots or recordings. */
#include "base/cleanup.h"
#include "commands.h"
#include "comparing.h"
#include "options.h"

bool command_diff(char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    g_autoptr(GOptionContext) context =
        options_new("diff", "OLD NEW", "Show what changed between two snapshots or recordings.");
    CLEANUP(comparing_clear) struct comparing comparing = {.outputs.table = diff_formats};
    struct verdict verdict = {0};

    if (!comparing_parse(&comparing, context, argv, "text (the default), json, markdown, flamegraph or html",
                         error))
        return false;
    if (!comparing.inputs[1])
        return fail(error, "name the new file after the old one");
    return comparing_load(&comparing, &verdict, error) && comparing_write(&comparing, &verdict, error);
}
