/* What an interpreter holds in its memory, and the source that it names. */
#include "cpython/lines.h"
#include "cpython/scopes.h"
#include "fuzz/fuzz.h"
#include "fuzz/image.h"

/* The format, the first line and an offset, then the table. */
void fuzz_line_tables(struct cursor input)
{
    struct line_table table = {.format = cursor_uint(&input, 1) % (LINES_LOCATIONS + 1)};

    table.first_line = (int)cursor_uint(&input, sizeof(int));

    const int offsets[] = {(int)cursor_uint(&input, sizeof(int)), -1, 0, 20, G_MAXINT};
    table.bytes = input.next;
    table.size = cursor_left(&input);
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
        if (line_at(&table, offsets[i]) < 0)
            g_error("a negative line");
}

void fuzz_debug_offsets(struct cursor input)
{
    g_free(image_read_frames_by_debug_offsets(input));
}

void fuzz_frames(struct cursor input)
{
    g_free(image_read_frames(input));
}

void fuzz_values(struct cursor input)
{
    g_autofree char *text = image_read_value(input);

    require_harmless(text, strlen(text));
}

void fuzz_sources(struct cursor input)
{
    static const char *const names[] = {"say", "<lambda>", "<listcomp>", "__init__"};
    g_autoptr(Scopes) scopes = scopes_parse((const char *)input.next, cursor_left(&input));

    for (int line = -1; line < 40; line++)
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            g_free(scopes_qualify(scopes, names[i], line));
}
