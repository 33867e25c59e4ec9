/* One function: who calls it, what it calls, and its hot lines in the source. */
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "top/pages.h"

enum {
    CONTEXT_LINES = 2,
    FEWEST_RELATIVES = 3,
};

enum section {
    CALLERS,
    CALLEES,
    LINES,
    SECTIONS,
};

struct part {
    frame_id frame;
    uint32_t counted_to; /* recursion counts once */
    struct figures figures;
};

struct detail {
    struct display *view;
    const struct digest *digest;
    struct columns columns;
    frame_id function;
    struct part whole;
    GArray *parts[SECTIONS];
    uint32_t thread; /* one that ran it */
    GArray *rows;
    int indent; /* that all its source lines have */
};

struct row {
    uint64_t key;
    const struct part *part; /* or NULL */
    const char *heading;
    int line;
    unsigned more; /* relatives that it stands for */
};

static struct visit *visit_of(const struct display *view)
{
    return &g_array_index(view->visits, struct visit, view->visits->len - 1);
}

static frame_id function_at(const struct digest *digest, uint32_t node)
{
    return catalog_frame(digest->catalog, digest_node(digest, node)->frame)->function;
}

static void count_node(const struct digest *digest, struct part *part, uint32_t node)
{
    amount_add(&part->figures.own, digest_own(digest, node));
    if (node >= part->counted_to) {
        amount_add(&part->figures.total, digest_node(digest, node)->total);
        part->counted_to = digest_node(digest, node)->end;
    }
}

/* `places` has the index of each part, plus 1, by frame and section. */
static struct part *part_for(struct detail *detail, uint32_t *places, enum section section, frame_id frame)
{
    uint32_t *place = &places[(size_t)frame * SECTIONS + section];

    if (!*place)
        *place = g_array_append_vals(detail->parts[section], &(struct part){.frame = frame}, 1)->len;
    return &g_array_index(detail->parts[section], struct part, *place - 1);
}

static void gather(struct detail *detail)
{
    const struct digest *digest = detail->digest;
    g_autofree uint32_t *places = g_new0(uint32_t, (size_t)digest->catalog->frames->len * SECTIONS);

    for (uint32_t id = 1; id < digest->nodes->len; id++) {
        const struct node *node = digest_node(digest, id);
        frame_id function = function_at(digest, id);

        if (node->parent && function_at(digest, node->parent) == detail->function)
            count_node(digest, part_for(detail, places, CALLEES, function), id);
        if (function != detail->function)
            continue;
        detail->thread = node->thread;
        count_node(digest, &detail->whole, id);
        count_node(digest, part_for(detail, places, LINES, node->frame), id);
        if (node->parent)
            count_node(digest, part_for(detail, places, CALLERS, digest_node(digest, node->parent)->frame),
                       id);
    }
}

static const struct frame *frame_of(const struct detail *detail, frame_id id)
{
    return catalog_frame(detail->digest->catalog, id)->frame;
}

static int heaviest_first(const void *left, const void *right, void *sort)
{
    const struct part *a = left, *b = right;
    uint64_t first = sort_weight(*(enum sort *)sort, a->figures.total);
    uint64_t second = sort_weight(*(enum sort *)sort, b->figures.total);

    return first != second ? (first < second) - (first > second)
                           : (a->frame > b->frame) - (a->frame < b->frame);
}

static void add_row(struct detail *detail, struct row row)
{
    g_array_append_val(detail->rows, row);
}

static void add_relatives(struct detail *detail, enum section section, const char *heading, guint most)
{
    GArray *parts = detail->parts[section];
    guint shown = visit_of(detail->view)->shows_all || parts->len <= most ? parts->len : most - 1;

    g_array_sort_with_data(parts, heaviest_first, &detail->columns.sort);
    if (parts->len)
        add_row(detail, (struct row){.heading = heading});
    for (guint i = 0; i < shown; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);
        uint64_t key = catalog_frame(detail->digest->catalog, part->frame)->key;

        add_row(detail, (struct row){.key = hash_mix(section, key) | 1, .part = part});
    }
    if (shown < parts->len)
        add_row(detail, (struct row){.key = 2 + 2 * section, .more = parts->len - shown});
}

static const char *source_line(const struct detail *detail, int line)
{
    const struct display_host *host = &detail->view->options.host;

    return host->source_line && line > 0
               ? host->source_line(host->data, frame_of(detail, detail->function)->path, line)
               : NULL;
}

/* A file is read with the rights of a process that named it. */
static void ask_for_source(const struct detail *detail)
{
    const struct display_host *host = &detail->view->options.host;
    const struct known_thread *thread = catalog_thread(detail->digest->catalog, detail->thread);
    g_autoptr(Profile) profile = profile_new();
    struct sample sample = {
        .time = detail->digest->ledger->is_recording ? 0 : detail->digest->ledger->facts.duration,
        .count = 1,
        .thread = profile_intern_thread(profile, &(struct profile_thread){.pid = thread->pid}),
    };

    *profile_facts(profile) = detail->digest->ledger->facts;
    for (guint i = 0; i < detail->parts[LINES]->len; i++) {
        frame_id frame = profile_intern_frame(
            profile, frame_of(detail, g_array_index(detail->parts[LINES], struct part, i).frame));

        sample.stack = profile_intern_stack(profile, (struct stack){&frame, 1});
        profile_add_sample(profile, &sample);
    }
    host->want_source(host->data, profile);
}

static void add_line(struct detail *detail, int line, const struct part *part)
{
    const char *text = source_line(detail, line);
    const struct row *last = &g_array_index(detail->rows, struct row, detail->rows->len - 1);

    if (!part && (!text || line <= last->line))
        return;
    if (text && last->line && line > last->line + 1)
        add_row(detail, (struct row){.line = -1});
    if (text && text[strspn(text, " ")])
        detail->indent = MIN(detail->indent, (int)strspn(text, " "));
    add_row(detail, (struct row){.key = (uint64_t)line << 8 | 0x80, .part = part, .line = line ?: -1});
}

/* Line 0, which stands for none, comes last. */
static int by_line(const void *left, const void *right, void *detail)
{
    unsigned a = frame_of(detail, ((const struct part *)left)->frame)->line - 1U;
    unsigned b = frame_of(detail, ((const struct part *)right)->frame)->line - 1U;

    return (a > b) - (a < b);
}

static const char *heading_of_lines(const struct detail *detail, int line)
{
    const struct display_host *host = &detail->view->options.host;

    if (!source_line(detail, line))
        return host->source_line ? "Lines (cannot read the source)" : "Lines (--source-dir gives their text)";
    if (host->source_changed(host->data, frame_of(detail, detail->function)->path))
        return "Lines (the file has changed since)";
    return detail->digest->ledger->facts.approximate_lines ? "Lines (approximate under this JIT)" : "Lines";
}

/* A blank line may be the end of the function. */
static void add_lines_after(struct detail *detail, int line, int next)
{
    for (int64_t after = line + 1L; line && after - line <= CONTEXT_LINES && after != next; after++) {
        if (!*(source_line(detail, (int)after) ?: ""))
            return;
        add_line(detail, (int)after, NULL);
    }
}

static void add_lines(struct detail *detail)
{
    GArray *parts = detail->parts[LINES];
    int first = frame_of(detail, detail->function)->first_line;

    g_array_sort_with_data(parts, by_line, detail);

    const struct part *part = (struct part *)parts->data, *end = part + parts->len;
    int line = frame_of(detail, part->frame)->line;
    if (!line)
        return;
    if (detail->view->options.host.want_source)
        ask_for_source(detail);
    add_row(detail, (struct row){.heading = heading_of_lines(detail, line)});
    if (first < line) {
        add_line(detail, first, NULL);
        add_lines_after(detail, first, line);
    }
    for (int next; part < end; part++, line = next) {
        next = part + 1 < end ? frame_of(detail, part[1].frame)->line : 0;
        for (int before = MAX(line - CONTEXT_LINES, first); before < line; before++)
            add_line(detail, before, NULL);
        add_line(detail, line, part);
        add_lines_after(detail, line, next);
    }
}

static void draw_row(struct pen *pen, const void *item, void *data)
{
    const struct row *row = item;
    const struct detail *detail = data;
    const char *text = source_line(detail, row->line);

    columns_draw(&detail->columns, pen, row->part ? &row->part->figures : NULL, NULL);
    if (row->heading) {
        pen_text(pen, STYLE_LABEL, row->heading);
    } else if (row->more) {
        pen_printf(pen, STYLE_DIM, "    ▸ %u more", row->more);
    } else if (row->line < 0) {
        pen_text(pen, STYLE_DIM, row->part ? "     (instructions that have no line)" : "   …");
    } else if (row->line) {
        pen_printf(pen, STYLE_DIM, "%4d ", row->line);
        pen_text(pen, row->part ? STYLE_STRONG : STYLE_PLAIN,
                 text ? text + MIN((size_t)detail->indent, strspn(text, " ")) : "");
    } else {
        columns_draw_mark(pen, catalog_frame(detail->digest->catalog, row->part->frame));
        columns_draw_label(pen, detail->digest, row->part->frame);
    }
}

static void draw_function(struct detail *detail, struct area area)
{
    struct display *view = detail->view;
    struct pen pen = area_take_line(&area);
    guint most = MAX(area.height / 4, FEWEST_RELATIVES);

    gather(detail);
    draw_row(&pen, &(struct row){.part = &detail->whole}, detail);
    if (!detail->parts[LINES]->len) {
        display_draw_emptiness(view, area);
        return;
    }
    add_relatives(detail, CALLERS, "Called by", most);
    add_relatives(detail, CALLEES, "Calls", most);
    add_lines(detail);

    const struct row *chosen = list_settle(&visit_of(view)->list, detail->rows, area.height);
    if (chosen && chosen->part && !chosen->line)
        view->chosen_function = display_function_key(view, chosen->part->frame);
    list_draw(&visit_of(view)->list, detail->rows, area, draw_row, detail);
}

static void draw(struct display *view, struct area area)
{
    const struct catalog *catalog = view->digest->catalog;
    struct detail detail = {.view = view,
                            .digest = view->digest,
                            .columns = {view->digest, sort_as_total(view->sort), false},
                            .indent = G_MAXINT};

    while (detail.function < catalog->frames->len &&
           catalog_frame(catalog, detail.function)->key != visit_of(view)->function)
        detail.function++;
    columns_draw_heading(&detail.columns, &area, "    ONE FUNCTION", "");
    if (detail.function == catalog->frames->len) {
        display_draw_emptiness(view, area);
        return;
    }
    detail.whole.frame = detail.function;
    detail.rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    for (enum section section = 0; section < SECTIONS; section++)
        detail.parts[section] = g_array_new(FALSE, FALSE, sizeof(struct part));
    draw_function(&detail, area);
    for (enum section section = 0; section < SECTIONS; section++)
        g_array_unref(detail.parts[section]);
    g_array_unref(detail.rows);
}

static bool press(struct display *view, int key)
{
    struct visit *visit = visit_of(view);

    if (key == PRESS_ESCAPE || key == PRESS_LEFT || key == PRESS_BACKSPACE)
        g_array_set_size(view->visits, view->visits->len - 1);
    else if (key != PRESS_ENTER && key != PRESS_RIGHT)
        return list_press(&visit->list, key);
    else if (view->chosen_function)
        display_open_chosen(view);
    else
        visit->shows_all = true;
    return true;
}

const struct page page_detail = {"Function", "open", draw, press};
