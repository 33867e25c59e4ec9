/* The first page: a row for each function, or each line. */
#include "top/pages.h"

static void draw_row(struct pen *pen, const void *item, void *data)
{
    const struct digest_row *row = ((const struct ranked_row *)item)->row;
    const struct columns *columns = data;

    columns_draw(columns, pen, &row->figures, row);
    columns_draw_mark(pen, catalog_frame(columns->digest->catalog, row->frame));
    columns_draw_label(pen, columns->digest, row->frame);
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
    list_draw(list, view->ranked, area, draw_row, &columns);
}

static bool press(struct display *view, int key)
{
    if (key != PRESS_ENTER && key != PRESS_RIGHT)
        return list_press(&view->lists[PAGE_FUNCTIONS], key);
    display_open_chosen(view);
    return true;
}

const struct page page_functions = {"Functions", "open", draw, press};
