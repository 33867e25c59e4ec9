/* The view's state, and what keys do to it. */
#include <string.h>

#include "base/text.h"
#include "top/pages.h"

#define CONTROL(letter) ((letter)&037)

enum {
    MESSAGE_SLICES = 6
};

const struct page *const display_pages[PAGES] = {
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

struct selection display_selection(const struct display *view)
{
    struct selection selection = view->options.selection;

    selection.idle = view->scope.idle;
    selection.gil = view->scope.gil;
    return selection;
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

enum page_id display_page(const struct display *view)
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
        display_pages[view->tab]->press(view, key);
    if (prompt->request == DISPLAY_NOTHING && !g_str_equal(answer->str, view->filter ?: ""))
        set_filter(view, answer->str);
    return DISPLAY_NOTHING;
}

int display_tab_count(const struct display *view)
{
    return view->options.host.output ? PAGE_OUTPUT + 1 : PAGE_OUTPUT;
}

static void go_to_tab(struct display *view, int tab)
{
    view->tab = (tab + display_tab_count(view)) % display_tab_count(view);
    view->shows_help = false;
    g_array_set_size(view->visits, 0);
}

static void next_sort(struct display *view)
{
    static const char *const names[] = {"CPU and waiting", "CPU", "waiting"};
    bool has_own = display_page(view) == PAGE_FUNCTIONS;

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
    if (display_pages[display_page(view)]->press(view, key) || change_scope(view, key))
        return DISPLAY_NOTHING;
    if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        go_to_tab(view, (int)view->tab + (key == PRESS_TAB ? 1 : -1));
    else if (key >= '1' && key < '1' + display_tab_count(view))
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
