#include "formats/markup.h"

void markup_write_text(const char *printable, gssize length, FILE *out)
{
    g_autofree char *escaped = g_markup_escape_text(printable, length);
    g_autoptr(GString) text = g_string_new(escaped);

    /* Valid UTF-8, but XML has no way to hold them. */
    g_string_replace(text, "\ufffe", "\\ufffe", 0);
    g_string_replace(text, "\uffff", "\\uffff", 0);
    fputs(text->str, out);
}
