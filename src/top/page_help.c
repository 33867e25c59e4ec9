/* The keys, and what the columns mean. */
#include "top/pages.h"

enum {
    KEYS_WIDTH = 16
};

static const struct hint help[] = {
    {"Arrows, j k", "move; also PgUp, PgDn, Home and End"},
    {"Tab, 1 to 5", "functions, call tree, flame graph, threads, a command's output"},
    {"Enter", "open a function; zoom a flame; narrow to a thread or process"},
    {"d", "open the function under the cursor, from any page"},
    {"Esc", "go back; then clear the filter; then stop narrowing"},
    {"/", "filter by a part of a name or a file's name"},
    {"s", "sort by own or total time: CPU and waiting, CPU, or waiting"},
    {"t", "the last ten seconds, or the whole run"},
    {"l", "lines or functions"},
    {"i, g", "count idle threads too; count only the holder of the GIL"},
    {"n", "native frames on and off"},
    {"p, r", "freeze the picture while sampling goes on; forget all samples"},
    {"w", "write a page (.html), a recording (.pb.gz) or another format"},
    {"q", "quit"},
    {"", ""},
    {"own, total", "time in a function itself; in it and all that it calls"},
    {"CPU%, WAIT%", "on a CPU or ready for one; asleep. 100% is one thread"},
    {"GIL%", "of a function: its waiting for the GIL. Of a thread: holding it"},
    {"QUEUE%", "a thread's waiting for the GIL"},
    {"TREND", "own time in each of the last ten seconds, or tenths of a file"},
    {"py c jit inl", "Python, native, JIT code, inlined into its caller"},
    {"idle", "waits for work, as in a pool or an event loop; left out until i"},
    {"our CPU, paused", "what pyframetop uses of a core; the time it holds a thread"},
};

/* Here the list has no cursor, and `cursor` is the first line that shows. */
static void draw(struct display *view, struct area area)
{
    struct list *list = &view->lists[PAGE_HELP];
    int count = G_N_ELEMENTS(help);

    list->height = area.height;
    list->cursor = MAX(MIN(list->cursor, count - area.height), 0);
    for (int i = list->cursor; i < count && area.height > 0; i++) {
        struct pen pen = area_take_line(&area);

        if (!area.height && i + 1 < count) {
            pen_text(&pen, STYLE_DIM, " … Down shows more");
        } else {
            pen_printf(&pen, STYLE_LABEL, " %-*s", KEYS_WIDTH, help[i].key);
            pen_text(&pen, STYLE_PLAIN, help[i].label);
        }
    }
}

static bool press(struct display *view, int key)
{
    if (list_press(&view->lists[PAGE_HELP], key))
        return true;
    view->shows_help = false;
    return key == PRESS_ESCAPE || key == PRESS_ENTER || key == '?' || key == 'h';
}

const struct page page_help = {"Help", NULL, draw, press};
