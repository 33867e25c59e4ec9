/* The first page: a row for each function, or each line. */
#include "top/pages.h"

struct drawing {
    struct columns columns;
    const struct trend *trend; /* of the next row */
};

static void draw_row(struct pen *pen, const void *item, void *data)
{
    const struct digest_row *row = ((const struct ranked_row *)item)->row;
    struct drawing *drawing = data;

    columns_draw(&drawing->columns, pen, &row->figures, drawing->trend++);
    columns_draw_mark(pen, catalog_frame(drawing->columns.digest->catalog, row->frame));
    columns_draw_label(pen, drawing->columns.digest, row->frame);
}

static struct trend *trends_that_show(const struct display *view, const struct list *list)
{
    uint16_t count = MIN(list->height, (int)view->ranked->len - list->top);
    g_autofree frame_id *frames = g_new(frame_id, count);

    for (uint16_t i = 0; i < count; i++)
        frames[i] = g_array_index(view->ranked, struct ranked_row, list->top + i).row->frame;
    return digest_trends(view->digest, frames, count);
}

static void draw(struct display *view, struct area area)
{
    struct columns columns = {view->digest, view->sort, .has_trend = true};
    struct list *list = &view->lists[PAGE_FUNCTIONS];

    if (!view->ranked)
        view->ranked = columns_rank(view->digest, view->sort);
    columns_draw_heading(&columns, &area, view->scope.by_line ? "    LINE" : "    FUNCTION",
                         view->digest->span.ticks ? "100% is one thread all the time" : "");

    const struct ranked_row *chosen = list_settle(list, view->ranked, area.height);
    if (chosen)
        view->chosen_function = display_function_key(view, chosen->row->frame);
    else
        display_draw_emptiness(view, area);

    g_autofree struct trend *trends = trends_that_show(view, list);
    list_draw(list, view->ranked, area, draw_row, &(struct drawing){columns, trends});
}

static bool press(struct display *view, int key)
{
    if (key != PRESS_ENTER && key != PRESS_RIGHT)
        return list_press(&view->lists[PAGE_FUNCTIONS], key);
    display_open_chosen(view);
    return true;
}

const struct page page_functions = {"Functions", "open", draw, press};
