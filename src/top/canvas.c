#include "top/canvas.h"

#include <string.h>
#include <wchar.h>

#include "base/text.h"

/* The glyphs that the view draws with. */
static gunichar in_ascii(gunichar character)
{
    static const wchar_t glyphs[] = L"…·■─│├└▸▁▂▃▄▅▆▇▏", plain[] = L"~.|-||`>_.-=+*#|";
    const wchar_t *found = wcschr(glyphs, (wchar_t)character);

    return found ? (gunichar)plain[found - glyphs] : character;
}

/* Calls `put` with each character as it is to be shown, and its width. */
static void spell(const struct canvas *canvas, const char *text, void (*put)(void *, gunichar, int),
                  void *data)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);

        if (character > '~' && canvas->is_ascii)
            character = in_ascii(character);

        int width = character >= ' ' && character <= '~' ? 1
                    : canvas->is_ascii                   ? -1
                                                         : wcwidth((wchar_t)character);
        if (width >= 0) {
            put(data, character, width);
            continue;
        }

        g_autoptr(GString) escape = g_string_new(NULL);
        text_append_escape(escape, character);
        for (const char *letter = escape->str; *letter; letter++)
            put(data, (guchar)*letter, 1);
    }
}

static void add_width(void *total, G_GNUC_UNUSED gunichar character, int width)
{
    *(int *)total += width;
}

int canvas_text_width(const struct canvas *canvas, const char *text)
{
    int width = 0;

    spell(canvas, text, add_width, &width);
    return width;
}

void canvas_resize(struct canvas *canvas, int width, int height)
{
    canvas->width = MAX(width, 0);
    canvas->height = MAX(height, 0);
    canvas->cells = g_renew(struct cell, canvas->cells, (size_t)canvas->width * canvas->height);
    for (size_t i = 0; i < (size_t)canvas->width * canvas->height; i++)
        canvas->cells[i] = (struct cell){.character = ' '};
}

void canvas_clear(struct canvas *canvas)
{
    g_clear_pointer(&canvas->cells, g_free);
}

struct pen pen_at(struct canvas *canvas, int y)
{
    return (struct pen){canvas, 0, y, y >= 0 && y < canvas->height ? canvas->width : 0};
}

int pen_room(const struct pen *pen)
{
    return MAX(pen->end - pen->x, 0);
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = *pen;

    pen->x = part.end = pen->x + CLAMP(width, 0, pen_room(pen));
    return part;
}

static struct cell *cell_at(const struct pen *pen)
{
    return &pen->canvas->cells[(size_t)pen->y * pen->canvas->width + pen->x];
}

struct writing {
    struct pen *pen;
    enum style style;
    int skip, room;    /* in cells */
    struct cell *last; /* NULL if the last character was left out */
};

static void put_character(void *data, gunichar character, int width)
{
    struct writing *writing = data;

    if (!width) {
        if (writing->last)
            writing->last->accent = character;
        return;
    }
    writing->last = NULL;
    if (writing->skip > 0) {
        writing->skip -= width;
    } else if ((writing->room -= width) >= 0) {
        writing->last = cell_at(writing->pen);
        for (int i = 0; i < width; i++)
            writing->last[i] = (struct cell){i ? 0 : character, 0, writing->style};
        writing->pen->x += width;
    }
}

static void write_part(struct pen *pen, enum style style, const char *text, int skip, int room)
{
    spell(pen->canvas, text, put_character, &(struct writing){pen, style, skip, room, NULL});
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    bool is_cut = canvas_text_width(pen->canvas, text) > pen_room(pen);

    write_part(pen, style, text, 0, pen_room(pen) - is_cut);
    if (is_cut)
        pen_repeat(pen, style, "…", pen_room(pen));
}

void pen_text_end(struct pen *pen, enum style style, const char *text)
{
    int excess = canvas_text_width(pen->canvas, text) - pen_room(pen);

    pen_repeat(pen, style, "…", excess > 0);
    write_part(pen, style, text, excess > 0 ? excess + 1 : 0, pen_room(pen));
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int times)
{
    for (times = MIN(times, pen_room(pen)); times > 0; times--)
        write_part(pen, style, glyph, 0, pen_room(pen));
}

void pen_paint(struct pen pen, enum style style)
{
    for (; pen.x < pen.end; pen.x++)
        cell_at(&pen)->style = style;
}
