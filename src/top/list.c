#include "top/list.h"

#include <string.h>

enum {
    FAR = 1 << 30
};

struct pen area_take_line(struct area *area)
{
    if (area->height <= 0)
        return pen_at(area->canvas, -1);
    area->height--;
    return pen_at(area->canvas, area->y++);
}

bool list_press(struct list *list, int key)
{
    int page = MAX(list->height - 1, 1);
    const struct {
        int key, rows;
    } moves[] = {
        {PRESS_UP, -1},          {'k', -1},          {PRESS_DOWN, 1},  {'j', 1}, {PRESS_PAGE_UP, -page},
        {PRESS_PAGE_DOWN, page}, {PRESS_HOME, -FAR}, {PRESS_END, FAR},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        if (moves[i].key != key)
            continue;
        list->cursor = CLAMP((int64_t)list->cursor + moves[i].rows, -1, FAR);
        list->top += abs(moves[i].rows) == page && page > 1 ? moves[i].rows : 0;
        list->direction = key == PRESS_HOME ? 0 : moves[i].rows < 0 ? -1 : 1;
        list->key = 0;
        list->was_moved = true;
        return true;
    }
    return false;
}

static void *row_at(GArray *rows, int index)
{
    return rows->data + (size_t)index * g_array_get_element_size(rows);
}

static uint64_t key_at(GArray *rows, int index)
{
    return *(const uint64_t *)row_at(rows, index);
}

/* -1 if there is none that way. */
static int next_with_key(GArray *rows, int index, int step)
{
    for (; index >= 0 && index < (int)rows->len; index += step)
        if (key_at(rows, index))
            return index;
    return -1;
}

void *list_settle(struct list *list, GArray *rows, int height)
{
    int count = (int)rows->len, step = list->direction ?: 1;

    for (int i = 0; list->key && i < count; i++)
        if (key_at(rows, i) == list->key)
            list->cursor = i;

    int wanted = list->direction ? CLAMP(list->cursor, 0, count - 1) : list->was_moved ? 0 : list->start;
    int found = next_with_key(rows, wanted, step);

    list->cursor = found >= 0 ? found : next_with_key(rows, wanted, -step);
    list->height = height;
    if (!list->was_moved)
        list->top = list->start - height / 4;
    list->top = CLAMP(list->top, list->cursor - height + 1, list->cursor);
    if (next_with_key(rows, list->cursor - 1, -1) < 0 && list->cursor < height)
        list->top = 0;
    list->top = MAX(MIN(list->top, count - height), 0);
    if (list->cursor < 0)
        return NULL;
    list->key = list->direction ? key_at(rows, list->cursor) : 0;
    return row_at(rows, list->cursor);
}

void list_draw(const struct list *list, GArray *rows, struct area area, row_drawer *draw, void *data)
{
    for (int i = list->top; i < (int)rows->len && area.height > 0; i++) {
        struct pen line = area_take_line(&area), pen = line;

        draw(&pen, row_at(rows, i), data);
        if (i == list->cursor)
            pen_paint(line, STYLE_CURSOR);
    }
}

static int hint_width(const struct hint *hint)
{
    return (int)(strlen(hint->key) + strlen(hint->label)) + 3;
}

void hints_draw(struct pen pen, const struct hint *hints, int kept)
{
    int count = 0, room = pen_room(&pen) + 1;

    while (hints[count].key)
        count++;
    for (int i = count - kept; i < count; i++)
        room -= hint_width(&hints[i]);
    for (int i = 0; i < count; i++) {
        if (i < count - kept && (room -= hint_width(&hints[i])) < 0)
            continue;
        pen_printf(&pen, STYLE_STRONG, " %s", hints[i].key);
        pen_printf(&pen, STYLE_LABEL, " %s", hints[i].label);
        pen_take(&pen, 1);
    }
}
