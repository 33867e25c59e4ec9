#include <string.h>

#include "base/text.h"
#include "top/pages.h"

#define CONTROL(letter) ((letter)&037)

enum {
    MESSAGE_SLICES = 6,
    LINES_FOR_FOOTER = 4,
    LINES_FOR_TABS = 7,
};

static const struct page *const pages[PAGES] = {
    [PAGE_FUNCTIONS] = &page_functions, [PAGE_TREE] = &page_tree,     [PAGE_FLAME] = &page_flame,
    [PAGE_THREADS] = &page_threads,     [PAGE_OUTPUT] = &page_output, [PAGE_DETAIL] = &page_detail,
    [PAGE_HELP] = &page_help,
};

struct display *display_new(struct history *history, const struct display_options *options)
{
    struct display *view = g_new(struct display, 1);

    *view = (struct display){
        .options = *options,
        .history = history,
        .scope = {.slices = options->pid ? SLICES : 0,
                  .idle = options->selection.idle,
                  .gil = options->selection.gil},
        .prompt.answer = g_string_new(NULL),
        .visits = g_array_new(FALSE, FALSE, sizeof(struct visit)),
        .unfolded = g_hash_table_new(NULL, NULL),
        .flame_path = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    return view;
}

void display_forget_digest(struct display *view)
{
    g_clear_pointer(&view->ranked, g_array_unref);
    g_clear_pointer(&view->digest, digest_free);
}

void display_free(struct display *view)
{
    display_forget_digest(view);
    g_clear_pointer(&view->frozen, ledger_free);
    g_free(view->filter);
    g_free(view->prompt.question);
    g_string_free(view->prompt.answer, TRUE);
    g_free(view->message);
    g_free(view->ending);
    g_array_unref(view->visits);
    g_hash_table_unref(view->unfolded);
    g_array_unref(view->flame_path);
    g_free(view);
}

void display_add(struct display *view, const struct batch *batch)
{
    if (!view->frozen)
        display_forget_digest(view);
    history_add(view->history, batch);
    if (batch->ends_slice && view->message && !--view->message_slices)
        g_clear_pointer(&view->message, g_free);
}

void display_ask(struct display *view, enum display_request request, const char *question, const char *answer)
{
    g_autofree char *valid = g_utf8_make_valid(answer, -1);

    g_free(view->prompt.question);
    view->prompt.question = text_printable(question);
    view->prompt.request = request;
    g_string_assign(view->prompt.answer, valid);
}

const char *display_answer(const struct display *view)
{
    return view->prompt.answer->str;
}

void display_tell(struct display *view, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(view->message);
    view->message = text_printable(text);
    view->message_slices = MESSAGE_SLICES;
}

void display_end(struct display *view, const char *reason)
{
    g_free(view->ending);
    view->ending = text_printable(reason);
}

static enum page_id page_of(const struct display *view)
{
    return view->shows_help ? PAGE_HELP : view->visits->len ? PAGE_DETAIL : view->tab;
}

uint64_t display_function_key(const struct display *view, frame_id frame)
{
    const struct catalog *catalog = view->digest->catalog;

    return catalog_frame(catalog, catalog_frame(catalog, frame)->function)->key;
}

void display_open_chosen(struct display *view)
{
    if (view->chosen_function)
        g_array_append_vals(view->visits, &(struct visit){.function = view->chosen_function}, 1);
}

static void set_filter(struct display *view, const char *filter)
{
    g_free(view->filter);
    view->filter = *filter ? g_strdup(filter) : NULL;
    memset(view->lists, 0, sizeof view->lists);
    display_forget_digest(view);
}

static enum display_request edit_prompt(struct display *view, int key)
{
    struct prompt *prompt = &view->prompt;
    GString *answer = prompt->answer;

    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        g_clear_pointer(&prompt->question, g_free);
    if (key == PRESS_ENTER)
        return prompt->request;
    if (key == PRESS_ESCAPE || key == CONTROL('U'))
        g_string_truncate(answer, 0);
    else if (key == PRESS_BACKSPACE && answer->len)
        g_string_truncate(answer, g_utf8_prev_char(answer->str + answer->len) - answer->str);
    else if (key < PRESS_UP && g_unichar_isprint(key))
        g_string_append_unichar(answer, key);
    else if (key >= PRESS_UP && prompt->request == DISPLAY_NOTHING)
        pages[view->tab]->press(view, key);
    if (prompt->request == DISPLAY_NOTHING && !g_str_equal(answer->str, view->filter ?: ""))
        set_filter(view, answer->str);
    return DISPLAY_NOTHING;
}

static int tab_count(const struct display *view)
{
    return view->options.host.output ? PAGE_OUTPUT + 1 : PAGE_OUTPUT;
}

static void go_to_tab(struct display *view, int tab)
{
    view->tab = (tab + tab_count(view)) % tab_count(view);
    view->shows_help = false;
    g_array_set_size(view->visits, 0);
}

static void next_sort(struct display *view)
{
    static const char *const names[] = {"CPU and waiting", "CPU", "waiting"};
    bool has_own = page_of(view) == PAGE_FUNCTIONS;

    view->sort = (view->sort + 1) % SORTS;
    view->lists[PAGE_FUNCTIONS] = (struct list){0};
    g_clear_pointer(&view->ranked, g_array_unref);
    display_tell(view, "By %s%s",
                 !has_own                  ? ""
                 : view->sort < SORT_TOTAL ? "own time: "
                                           : "total time: ",
                 names[view->sort % SORT_TOTAL]);
}

/* The keys that change which samples count. */
static bool change_scope(struct display *view, int key)
{
    struct scope *scope = &view->scope;

    if (key == 'l')
        scope->by_line = !scope->by_line;
    else if (key == 'i')
        scope->idle = !scope->idle;
    else if (key == 'g')
        scope->gil = !scope->gil;
    else if (key == 't' && view->options.pid)
        scope->slices = scope->slices ? 0 : SLICES;
    else if (key == PRESS_ESCAPE && view->filter)
        set_filter(view, "");
    else if (key == PRESS_ESCAPE && scope->is_narrowed)
        scope->is_narrowed = false;
    else
        return false;
    display_forget_digest(view);
    return true;
}

/* The keys that need samples to be coming in. */
static enum display_request steer_sampling(struct display *view, int key)
{
    if (!view->options.pid || (view->ending && !(key == 'p' && view->frozen))) {
        display_tell(view, "%s", view->ending ? "No more samples come" : "That key is for a running process");
        return DISPLAY_NOTHING;
    }
    if (key == 'n')
        return DISPLAY_NATIVE;
    display_forget_digest(view);
    if (key == 'r')
        history_reset(view->history);
    if (view->frozen)
        g_clear_pointer(&view->frozen, ledger_free);
    else if (key == 'p')
        view->frozen = ledger_copy(history_ledger(view->history));
    return DISPLAY_NOTHING;
}

enum display_request display_press(struct display *view, int key)
{
    g_clear_pointer(&view->message, g_free);
    if (view->prompt.question)
        return edit_prompt(view, key);
    if (pages[page_of(view)]->press(view, key) || change_scope(view, key))
        return DISPLAY_NOTHING;
    if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        go_to_tab(view, (int)view->tab + (key == PRESS_TAB ? 1 : -1));
    else if (key >= '1' && key < '1' + tab_count(view))
        go_to_tab(view, key - '1');
    else if (key == '?' || key == 'h')
        view->shows_help = true;
    else if (key == 'd')
        display_open_chosen(view);
    else if (key == 's')
        next_sort(view);
    else if (key == 'p' || key == 'r' || key == 'n' || key == 't')
        return steer_sampling(view, key);
    if (key == '/') {
        go_to_tab(view, view->tab);
        display_ask(view, DISPLAY_NOTHING, "Filter: ", view->filter ?: "");
    }
    return key == 'q' ? DISPLAY_QUIT : key == 'w' ? DISPLAY_NAME_OF_FILE : DISPLAY_NOTHING;
}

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

    for (int tab = 0; tab < tab_count(view); tab++)
        all_titles += (int)strlen(pages[tab]->title) + 4;

    bool is_tight = all_titles + right > pen_room(&pen);
    for (int tab = 0; tab < tab_count(view); tab++) {
        bool is_current = tab == (int)view->tab;

        pen_printf(&pen, is_current ? STYLE_CURSOR : STYLE_DIM, " %d ", tab + 1);
        if (is_current || !is_tight)
            pen_printf(&pen, is_current ? STYLE_CURSOR : STYLE_PLAIN, "%s ", pages[tab]->title);
    }
    pen_take(&pen, pen_room(&pen) - right);
    pen_text(&pen, STYLE_NOTICE, scope);
    pen_printf(&pen, STYLE_STRONG, " %s", time);
}

static void draw_hints(const struct display *view, struct pen pen)
{
    enum page_id page = page_of(view);
    bool can_undo = view->filter || view->scope.is_narrowed || (page == PAGE_FLAME && view->zoom);
    bool is_live = view->options.pid && !view->ending;
    const struct hint all[] = {
        {pages[page]->enter ? "Enter" : NULL, pages[page]->enter},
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
    pages[page_of(view)]->draw(view, area);
}
