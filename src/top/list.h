/* Keys, and a cursor in rows that scroll and change under it. */
#pragma once

#include <stdint.h>

#include "top/canvas.h"

/* Other keys are their characters. */
enum key {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 033,
    PRESS_BACKSPACE = 0177,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
};

/* Whole lines of a canvas. */
struct area {
    struct canvas *canvas;
    int y, height;
};

/* A pen for its first line, which it then no longer has. */
struct pen area_take_line(struct area *area);

/* Start with zeroes. The cursor stays with its row, but Home keeps it at the top. */
struct list {
    int cursor, top, height;
    int direction; /* of the last move; 0 before the first, and after Home */
    uint64_t key;  /* of the cursor's row */
    bool was_moved;
    int start; /* the row that it is on until then */
};

/* False if the key is not one that moves. */
bool list_press(struct list *list, int key);

/* Puts the cursor on a row and scrolls to it. Each row begins with a uint64_t key, which is 0 if the cursor
 * passes over it. Returns the cursor's row, or NULL. */
void *list_settle(struct list *list, GArray *rows, int height);

/* Draws the rows that show. */
typedef void row_drawer(struct pen *pen, const void *row, void *data);
void list_draw(const struct list *list, GArray *rows, struct area area, row_drawer *draw, void *data);

/* One key of the footer. */
struct hint {
    const char *key, *label;
};

/* The hints end with one that has no key. The last `kept` always show, and the others as far as they fit. */
void hints_draw(struct pen pen, const struct hint *hints, int kept);
