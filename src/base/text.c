#include "base/text.h"

#include <stdbool.h>

enum {
    EXCERPT_CHARACTERS = 200
};

static bool is_active(gunichar character)
{
    bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool separates_or_overrides = character >= 0x2028 && character <= 0x202e;
    bool isolates = character >= 0x2066 && character <= 0x2069;

    return is_control || separates_or_overrides || isolates;
}

void text_append_escape(GString *out, gunichar character)
{
    if (character == '\n')
        g_string_append(out, "\\n");
    else if (character <= 0xff)
        g_string_append_printf(out, "\\x%02x", character);
    else if (character <= 0xffff)
        g_string_append_printf(out, "\\u%04x", character);
    else
        g_string_append_printf(out, "\\U%08x", character);
}

void text_append_printable(GString *out, const char *utf8)
{
    const char *plain = utf8;

    for (const char *at = utf8; *at; at = g_utf8_next_char(at)) {
        gunichar character = (guchar)*at < 0x80 ? (guchar)*at : g_utf8_get_char(at);

        if (is_active(character)) {
            g_string_append_len(out, plain, at - plain);
            text_append_escape(out, character);
            plain = g_utf8_next_char(at);
        }
    }
    g_string_append(out, plain);
}

char *text_printable(const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    GString *out = g_string_new(NULL);

    text_append_printable(out, valid);
    return g_string_free(out, FALSE);
}

char *text_expand_tabs(const char *utf8)
{
    enum {
        TAB_COLUMNS = 8
    };
    GString *out = g_string_new(NULL);

    for (size_t column = 0; *utf8; utf8 = g_utf8_next_char(utf8)) {
        do
            g_string_append_unichar(out, *utf8 == '\t' ? ' ' : g_utf8_get_char(utf8));
        while (++column % TAB_COLUMNS && *utf8 == '\t');
    }
    return g_string_free(out, FALSE);
}

char *text_excerpt(const char *bytes)
{
    char *text = text_printable(bytes);

    if (g_utf8_strlen(text, -1) > EXCERPT_CHARACTERS)
        *g_utf8_offset_to_pointer(text, EXCERPT_CHARACTERS) = '\0';
    return text;
}
