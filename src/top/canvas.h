/* A screen in memory. All drawing goes here, and the terminal only copies it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_STRONG,
    STYLE_LABEL,
    STYLE_HEADING,
    STYLE_SORTED,
    STYLE_CURSOR,
    STYLE_NOTICE,
    STYLE_CPU,
    STYLE_WAIT,
    STYLE_MATCH,
    /* These follow enum time_kind. */
    STYLE_KIND,
    STYLE_BOX = STYLE_KIND + 6,
    STYLE_OTHER_BOX = STYLE_BOX + 6, /* another shade, for a neighbour */
    STYLE_MATCHING_BOX = STYLE_OTHER_BOX + 6,
    STYLE_CURSOR_BOX,
    STYLES,
};

struct cell {
    gunichar character; /* 0 in the right half of a wide one */
    gunichar accent;    /* that combines with it, or 0 */
    enum style style;
};

struct canvas {
    int width, height;
    bool is_ascii, has_colour;
    struct cell *cells;
};

/* Also blanks it. */
void canvas_resize(struct canvas *canvas, int width, int height);
void canvas_clear(struct canvas *canvas);

/* Writes along one line, and never at or past `end`. */
struct pen {
    struct canvas *canvas;
    int x, y, end;
};

struct pen pen_at(struct canvas *canvas, int y);

/* A pen for the next `width` cells, which `pen` passes over. */
struct pen pen_take(struct pen *pen, int width);

/* Text is UTF-8. What the terminal cannot show is spelled as an escape, and what does not fit is cut with an
 * ellipsis: at its end, or by pen_text_end() at its start. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_text_end(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void pen_repeat(struct pen *pen, enum style style, const char *glyph, int times);

/* Gives the rest of the line one style, whatever is written there. */
void pen_paint(struct pen pen, enum style style);

int pen_room(const struct pen *pen);
int canvas_text_width(const struct canvas *canvas, const char *text);
