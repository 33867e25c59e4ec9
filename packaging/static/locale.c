/* UTF-8 without locale files: the functions that ncurses and GLib call. glibc itself stays in the C locale,
 * so iconv never loads a module either. A locale with any other character set counts as ASCII. */
#include <errno.h>
#include <glib.h>
#include <langinfo.h>
#include <locale.h>
#include <stdbool.h>
#include <wchar.h>

#include "wrap.h"

static bool is_utf8;

static const char *wanted_locale(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (*(g_getenv(variables[i]) ?: ""))
            return g_getenv(variables[i]);
    return "C";
}

WRAP(char *, setlocale, (int category, const char *name))
{
    if (category != LC_CTYPE)
        return "C";
    if (name) {
        name = *name ? name : wanted_locale();
        is_utf8 = strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
    }
    return is_utf8 ? "C.UTF-8" : "C";
}

REAL(char *, nl_langinfo, (nl_item item));

WRAP(char *, nl_langinfo, (nl_item item))
{
    return item == CODESET && is_utf8 ? "UTF-8" : real_nl_langinfo(item);
}

WRAP(int, iswprint, (wint_t character))
{
    return character <= 0x10ffff && g_unichar_isprint(character);
}

WRAP(int, wcwidth, (wchar_t character))
{
    if (!character || g_unichar_iszerowidth(character))
        return 0;
    return wrap_iswprint(character) ? 1 + g_unichar_iswide(character) : -1;
}

WRAP(size_t, wcrtomb, (char *bytes, wchar_t character, G_GNUC_UNUSED mbstate_t *state))
{
    return g_unichar_to_utf8(bytes ? character : 0, bytes);
}

/* ncurses reads a key with these two, trying one byte more each time. */
WRAP(int, mbtowc, (wchar_t * out, const char *bytes, size_t size))
{
    gunichar character = bytes && size && *bytes ? g_utf8_get_char_validated(bytes, (gssize)size) : 0;

    if (!g_unichar_validate(character)) {
        errno = EILSEQ;
        return -1;
    }
    if (out)
        *out = (wchar_t)character;
    return character ? g_unichar_to_utf8(character, NULL) : 0;
}

WRAP(int, mblen, (const char *bytes, size_t size))
{
    return wrap_mbtowc(NULL, bytes, size);
}
