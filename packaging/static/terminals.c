/* Descriptions of the common terminals, for a machine that has none. ncurses takes a description in base64
 * wherever it takes a directory. The variable itself stays as it is, for the command that we start. */
#include <glib.h>

#include "wrap.h"

extern const char asset_terminals[]; /* "b64:...", one a line */

REAL(char *, getenv, (const char *name));

WRAP(char *, getenv, (const char *name))
{
    static char *places;
    char *value = real_getenv(name);

    if (!g_str_equal(name, "TERMINFO_DIRS"))
        return value;
    if (!places)
        places = g_strdelimit(g_strconcat(value ?: "", value ? ":" : "", asset_terminals, NULL), "\n", ':');
    return places;
}
