/* In place of src/native/debuginfod.c. A static program cannot load libdebuginfod, so it runs elfutils'
 * command-line client. */
#include "native/debuginfod.h"

#include <fcntl.h>

#define CLIENT "debuginfod-find"

bool debuginfod_load(GError **error)
{
    g_autofree char *path = g_find_program_in_path(CLIENT);

    return path ||
           fail(error, "--debuginfod needs " CLIENT " on PATH in the static program. Install debuginfod");
}

int debuginfod_fetch(const guint8 *build_id, int size)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    g_autofree char *path = NULL;

    for (int i = 0; i < size; i++)
        g_string_append_printf(digits, "%02x", build_id[i]);
    if (!g_spawn_sync(NULL, (char *[]){CLIENT, "debuginfo", digits->str, NULL}, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &path, NULL, NULL, NULL))
        return -1;
    return open(g_strchomp(path), O_RDONLY | O_CLOEXEC);
}
