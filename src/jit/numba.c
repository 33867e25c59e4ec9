#include "jit/numba.h"

#include <fnmatch.h>
#include <glib.h>

#include "native/demangle.h"

#define MANGLED "_ZN"

/* Each name ends in a tag that holds a serial number: B2v7. A generator's step has its type instead. */
bool numba_made(const char *symbol)
{
    return fnmatch("*" MANGLED "*B[2-9]v[0-9]*", symbol, 0) == 0 ||
           fnmatch("*" MANGLED "*4nextE*generator_28*", symbol, 0) == 0;
}

/* Such as cfunc._ZN... and __gufunc__._ZN... */
bool numba_is_wrapper(const char *symbol)
{
    return g_str_has_prefix(symbol, MANGLED "7cpython") || !g_str_has_prefix(symbol, MANGLED);
}

static int escaped_byte(const char *text)
{
    if (text[0] != '_' || !g_ascii_isxdigit(text[1]) || !g_ascii_isxdigit(text[2]))
        return -1;
    return g_ascii_xdigit_value(text[1]) << 4 | g_ascii_xdigit_value(text[2]);
}

/* Each byte that C would not take is written _xx, and so is nothing else; but an underscore stays as it is.
 * So only what can hardly be part of a name is turned back: brackets, and whole characters beyond ASCII. */
static size_t append_escaped(GString *out, const char *text, bool bracketed)
{
    char bytes[4];
    size_t count = 0;

    for (int byte; count < sizeof bytes && (byte = escaped_byte(text + 3 * count)) >= 0;) {
        bytes[count++] = (char)byte;
        if (count == 1 ? bracketed && (byte == '<' || byte == '>')
                       : (guchar)*bytes >= 0xc0 && g_utf8_validate_len(bytes, count, NULL)) {
            g_string_append_len(out, bytes, count);
            return 3 * count;
        }
    }
    g_string_append_c(out, *text);
    return 1;
}

char *numba_python_name(const char *name)
{
    if (!name)
        return NULL;

    const char *mangled = strstr(name, "." MANGLED);
    g_autofree char *plain = demangle(mangled ? mangled + 1 : name, NULL);
    g_auto(GStrv) parts = g_strsplit(plain, "::", 0);
    GString *out = g_string_new(NULL);
    char **part = parts;

    part += *part && part[1] && g_str_equal(*part, "cpython");
    part += *part && part[1] && g_str_equal(*part, "__main__");
    for (; *part; part++) {
        for (const char *next = *part; *next;)
            next += append_escaped(out, next, g_str_has_prefix(*part, "_3c"));
        if (part[1])
            g_string_append_c(out, '.');
    }
    return g_string_free(out, FALSE);
}
