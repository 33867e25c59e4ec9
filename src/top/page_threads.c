/* Processes and their threads, above the present stack of the one that is chosen. */
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "top/idle.h"
#include "top/pages.h"

#define BUSY_SHARE 0.02

enum {
    NAME_WIDTH = 22,
    LINES_FOR_STACK = 9,
    ROOM_FOR_ALL_FIGURES = 72,
};

enum rank {
    RANK_BUSY,
    RANK_WAITING,
    RANK_IDLE,
    RANK_ENDED,
};

struct row {
    uint64_t key;
    int pid, tid; /* -1 for a process */
    uint32_t thread;
    const struct entry *now; /* NULL once it has ended */
    struct thread_sum sum;
    enum rank rank;
    unsigned thread_count;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

static uint32_t path_of(const struct digest *digest, uint32_t thread)
{
    const struct entry *last = catalog_entry(digest->catalog, ledger_presence(digest->ledger, thread)->entry);

    return catalog_stack(digest->catalog, last->stack)->paths[1];
}

static bool is_filtered_out(const struct display *view, uint32_t thread)
{
    const struct catalog *catalog = view->digest->catalog;

    if (!view->filter || strcasestr(catalog_thread(catalog, thread)->name, view->filter))
        return false;
    for (uint32_t path = path_of(view->digest, thread); path; path = catalog_path(catalog, path)->parent)
        if (view->digest->matches[catalog_path(catalog, path)->frame])
            return false;
    return true;
}

/* Coarse, so that rows do not change places each second. */
static enum rank rank_of(const struct digest *digest, const struct row *row)
{
    if (!row->now)
        return RANK_ENDED;
    if ((double)row->sum.amount.cpu >= BUSY_SHARE * digest->full)
        return RANK_BUSY;
    return digest_is_idle(digest, row->now) ? RANK_IDLE : RANK_WAITING;
}

static GArray *list_threads(const struct display *view)
{
    const struct digest *digest = view->digest;
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));

    for (uint32_t id = 0; id < digest->threads->len; id++) {
        const struct known_thread *thread = catalog_thread(digest->catalog, id);
        const struct presence *presence = ledger_presence(digest->ledger, id);
        struct row row = {.pid = thread->pid, .tid = thread->tid, .thread = id};

        row.sum = g_array_index(digest->threads, struct thread_sum, id);
        if (!(row.sum.amount.cpu + row.sum.amount.wait) || is_filtered_out(view, id))
            continue;
        row.key = hash_mix(hash_mix(1, row.pid), row.tid) | 1;
        row.now =
            presence->round == digest->ledger->round ? catalog_entry(digest->catalog, presence->entry) : NULL;
        row.rank = rank_of(digest, &row);
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}

/* Puts the row of each process before those of its threads. */
static GArray *list_rows(const struct display *view)
{
    g_autoptr(GArray) threads = list_threads(view);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));

    for (guint i = 0, head = 0; i < threads->len; i++) {
        const struct row *thread = &g_array_index(threads, struct row, i);

        if (!i || thread[-1].pid != thread->pid) {
            struct row process = {.key = hash_mix(2, thread->pid) | 1, .pid = thread->pid, .tid = -1};

            head = g_array_append_val(rows, process)->len - 1;
        }

        struct row *process = &g_array_index(rows, struct row, head);
        amount_add(&process->sum.amount, thread->sum.amount);
        process->sum.gil_held += thread->sum.gil_held;
        process->sum.gil_wait += thread->sum.gil_wait;
        process->thread_count += thread->now != NULL;
        g_array_append_vals(rows, thread, 1);
    }
    return rows;
}

/* A file of totals does not say which sample came last. */
static bool has_present(const struct digest *digest)
{
    return !digest->ledger->facts.untimed;
}

static void draw_state(struct pen *pen, const struct digest *digest, const struct row *row)
{
    const struct entry *now = row->now;

    if (row->tid < 0 || !has_present(digest))
        pen_printf(pen, STYLE_STRONG, "%-8s", row->thread_count || now ? "" : "ended");
    else if (!now || digest_is_idle(digest, now))
        pen_printf(pen, STYLE_DIM, "%-8s", now ? "idle" : "ended");
    else if (now->state & STATE_RUNNING)
        pen_printf(pen, STYLE_CPU, "%-8s", "running");
    else
        pen_printf(pen, STYLE_WAIT, "%-8s", now->state & STATE_WAITS_FOR_GIL ? "GIL wait" : "waiting");
}

/* The innermost frame says little if it is the standard library's way to wait. */
static frame_id telling_frame(const struct digest *digest, uint32_t thread)
{
    const struct catalog *catalog = digest->catalog;
    uint32_t leaf = path_of(digest, thread);

    for (uint32_t path = leaf; path; path = catalog_path(catalog, path)->parent) {
        enum idle_role role = catalog_frame(catalog, catalog_path(catalog, path)->frame)->role;

        if (role == ROLE_OTHER || role == ROLE_LOOP)
            return catalog_path(catalog, path)->frame;
    }
    return catalog_path(catalog, leaf)->frame;
}

static void draw_row(struct pen *pen, const void *item, void *data)
{
    const struct row *row = item;
    const struct digest *digest = data;

    pen_printf(pen, row->tid < 0 ? STYLE_STRONG : STYLE_PLAIN, "%8d ", row->tid < 0 ? row->pid : row->tid);
    draw_state(pen, digest, row);
    columns_draw_percent(pen, digest, row->sum.amount.cpu, STYLE_CPU);
    if (pen->canvas->width >= ROOM_FOR_ALL_FIGURES) {
        columns_draw_percent(pen, digest, row->sum.gil_held, STYLE_KIND + TIME_GC);
        pen_take(pen, 1);
        columns_draw_percent(pen, digest, row->sum.gil_wait, STYLE_WAIT);
    }
    pen_take(pen, 2);
    if (row->tid < 0) {
        pen_printf(pen, STYLE_STRONG, "process, %u thread%s", row->thread_count,
                   row->thread_count == 1 ? "" : "s");
        return;
    }

    g_autofree char *name = text_printable(catalog_thread(digest->catalog, row->thread)->name);
    struct pen part = pen_take(pen, NAME_WIDTH + 1);
    pen_text_end(&part, STYLE_PLAIN, name);
    pen_take(pen, 1);
    if (row->now && has_present(digest) && pen->canvas->width >= ROOM_FOR_ALL_FIGURES)
        columns_draw_label(pen, digest, telling_frame(digest, row->thread));
}

static void draw_stack(struct display *view, const struct row *row, struct area area)
{
    const struct digest *digest = view->digest;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(frame_id));
    struct stack stack =
        catalog_read_stack(digest->catalog, ledger_presence(digest->ledger, row->thread)->entry, ids);
    struct pen pen = area_take_line(&area);

    pen_paint(pen, STYLE_HEADING);
    pen_printf(&pen, STYLE_HEADING, " %s STACK OF %d, INNERMOST FIRST",
               row->now && view->options.pid && !view->ending ? "PRESENT" : "LAST", row->tid);
    view->chosen_function = display_function_key(view, telling_frame(digest, row->thread));
    for (uint32_t left = stack.depth; left > 0 && area.height > 0; left--) {
        pen = area_take_line(&area);
        pen_take(&pen, 1);
        if (!area.height && left > 1) {
            pen_printf(&pen, STYLE_DIM, "    … %u more; Enter and the tree show them", left);
        } else {
            columns_draw_mark(&pen, catalog_frame(digest->catalog, stack.frames[left - 1]));
            columns_draw_label(&pen, digest, stack.frames[left - 1]);
        }
    }
}

static void draw(struct display *view, struct area area)
{
    struct list *list = &view->lists[PAGE_THREADS];
    g_autoptr(GArray) rows = list_rows(view);
    struct pen pen = area_take_line(&area);
    struct area below = area;

    pen_paint(pen, STYLE_HEADING);
    pen_text(&pen, STYLE_HEADING, "      ID STATE     CPU%");
    if (area.canvas->width >= ROOM_FOR_ALL_FIGURES)
        pen_printf(&pen, STYLE_HEADING, "  GIL%% QUEUE%%  %-*s  NOW IN", NAME_WIDTH, "NAME");
    else
        pen_text(&pen, STYLE_HEADING, "  NAME");
    if (area.height >= LINES_FOR_STACK)
        area.height = MIN((int)rows->len + 1, (area.height + 1) / 2);
    below.y += area.height;
    below.height -= area.height;

    const struct row *chosen = list_settle(list, rows, area.height);
    view->chosen_threads.is_narrowed = chosen;
    if (!chosen) {
        display_draw_emptiness(view, area);
        return;
    }
    view->chosen_threads.pid = chosen->pid;
    view->chosen_threads.tid = chosen->tid;
    list_draw(list, rows, area, draw_row, view->digest);
    if (has_present(view->digest))
        draw_stack(view, chosen + (chosen->tid < 0), below);
}

static bool press(struct display *view, int key)
{
    if (key != PRESS_ENTER || !view->chosen_threads.is_narrowed)
        return list_press(&view->lists[PAGE_THREADS], key);
    view->scope.is_narrowed = true;
    view->scope.pid = view->chosen_threads.pid;
    view->scope.tid = view->chosen_threads.tid;
    view->tab = PAGE_FUNCTIONS;
    view->lists[PAGE_FUNCTIONS] = (struct list){0};
    g_clear_pointer(&view->filter, g_free); /* it has served to find the thread */
    display_forget_digest(view);
    return true;
}

const struct page page_threads = {"Threads", "narrow", draw, press};
