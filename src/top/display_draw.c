/* What surrounds a page: the tabs and the footer. */
#include <string.h>

#include "top/pages.h"

enum {
    LINES_FOR_FOOTER = 4,
    LINES_FOR_TABS = 7,
};

void display_draw_emptiness(const struct display *view, struct area area)
{
    const struct digest *digest = view->digest;
    const char *reason = !digest->ledger->round
                             ? (view->ending ? "There were no samples." : "No samples yet.")
                         : view->filter             ? "Nothing matches the filter. Esc clears it."
                         : digest->left_out_as_idle ? "Every thread is idle. Press i to see where they wait."
                         : view->scope.gil          ? "No thread held the GIL. Press g to count the others."
                         : view->scope.slices ? "Nothing in the last seconds. Press t for the whole run."
                                              : "No samples.";

    if (area.height > 1)
        area_take_line(&area);

    struct pen pen = area_take_line(&area);
    pen_printf(&pen, STYLE_PLAIN, "  %s", reason);
}

/* All that makes the figures other than they would be at first. */
static char *describe_scope(const struct display *view)
{
    const struct scope *scope = &view->scope;
    GString *text = g_string_new(NULL);

    if (scope->is_narrowed)
        g_string_append_printf(text, " %s %d ·", scope->tid < 0 ? "process" : "thread",
                               scope->tid < 0 ? scope->pid : scope->tid);
    if (view->filter)
        g_string_append_printf(text, " /%s ·", view->filter);
    g_string_append(text, scope->gil ? " GIL only ·" : scope->idle ? " with idle ·" : "");
    g_string_append(text, view->frozen ? " FROZEN ·" : "");
    return g_string_free(g_string_truncate(text, text->len ? text->len - strlen("·") : 0), FALSE);
}

static void draw_tabs(const struct display *view, struct pen pen)
{
    g_autofree char *scope = describe_scope(view);
    g_autofree char *time = header_describe_time(view);
    int scope_width = canvas_text_width(pen.canvas, scope), right = scope_width + (int)strlen(time) + 2;
    int all_titles = 0;

    for (int tab = 0; tab < display_tab_count(view); tab++)
        all_titles += (int)strlen(display_pages[tab]->title) + 4;

    bool is_tight = all_titles + right > pen_room(&pen);
    for (int tab = 0; tab < display_tab_count(view); tab++) {
        bool is_current = tab == (int)view->tab;

        pen_printf(&pen, is_current ? STYLE_CURSOR : STYLE_DIM, " %d ", tab + 1);
        if (is_current || !is_tight)
            pen_printf(&pen, is_current ? STYLE_CURSOR : STYLE_PLAIN, "%s ", display_pages[tab]->title);
    }
    pen_take(&pen, pen_room(&pen) - right);
    pen_text(&pen, STYLE_NOTICE, scope);
    pen_printf(&pen, STYLE_STRONG, " %s", time);
}

static void draw_hints(const struct display *view, struct pen pen)
{
    enum page_id page = display_page(view);
    bool can_undo = view->filter || view->scope.is_narrowed || (page == PAGE_FLAME && view->zoom);
    bool is_live = view->options.pid && !view->ending;
    const struct hint all[] = {
        {display_pages[page]->enter ? "Enter" : NULL, display_pages[page]->enter},
        {page >= PAGE_DETAIL || can_undo ? "Esc" : "Tab", page >= PAGE_DETAIL || can_undo ? "back" : "view"},
        {"/", "filter"},
        {"s", "sort"},
        {is_live || view->frozen ? "p" : NULL, view->frozen ? "go on" : "freeze"},
        {"w", "write"},
        {view->options.pid ? "t" : NULL, view->scope.slices ? "whole run" : "recent"},
        {"l", view->scope.by_line ? "functions" : "lines"},
        {is_live ? "n" : NULL, "native"},
        {is_live ? "r" : NULL, "reset"},
        {"i", "idle"},
        {"?", "help"},
        {"q", "quit"},
    };
    struct hint hints[G_N_ELEMENTS(all) + 1] = {0}, *next = hints;

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].key)
            *next++ = all[i];
    hints_draw(pen, hints, 2);
}

static void draw_footer(const struct display *view, struct pen pen)
{
    if (view->prompt.question) {
        pen_printf(&pen, STYLE_LABEL, " %s", view->prompt.question);
        pen.end--;
        pen_text_end(&pen, STYLE_STRONG, view->prompt.answer->str);
        pen.end++;
        pen_text(&pen, STYLE_CURSOR, " ");
    } else if (view->message) {
        pen_printf(&pen, STYLE_STRONG, " %s", view->message);
    } else {
        draw_hints(view, pen);
    }
}

/* A function's own page has its lines, and all of its callers whatever the filter. */
static void make_digest(struct display *view)
{
    struct scope scope = view->scope;
    bool is_for_detail = view->visits->len;

    if (is_for_detail != view->digest_is_for_detail)
        display_forget_digest(view);
    if (view->digest)
        return;
    scope.by_line |= is_for_detail;
    scope.filter = is_for_detail ? NULL : view->filter;
    view->digest = digest_new(view->frozen ?: history_ledger(view->history), &scope);
    view->digest_is_for_detail = is_for_detail;
}

void display_draw(struct display *view, struct canvas *canvas)
{
    struct area area = {canvas, 0, canvas->height};

    canvas_resize(canvas, canvas->width, canvas->height);
    make_digest(view);
    if (area.height >= LINES_FOR_FOOTER || (view->prompt.question && area.height))
        draw_footer(view, pen_at(canvas, --area.height));
    header_draw(view, &area);
    if (canvas->height >= LINES_FOR_TABS)
        draw_tabs(view, area_take_line(&area));
    view->chosen_function = 0;
    display_pages[display_page(view)]->draw(view, area);
}
