#include "top/columns.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

enum {
    FIGURE_WIDTH = 6,
    TIME_WIDTH = 8,
    SHORTEST_PLACE = 12,
    /* The widths of terminal from which more columns show. */
    ROOM_FOR_BOTH = 56,
    ROOM_FOR_TREND = 76,
    ROOM_FOR_DETAIL = 116,
    LINES_FOR_GROUPS = 8,
};

enum sort sort_as_total(enum sort sort)
{
    return sort < SORT_TOTAL ? sort + SORT_TOTAL : sort;
}

uint64_t sort_weight(enum sort sort, struct amount amount)
{
    enum sort part = sort_as_total(sort);

    return (part == SORT_TOTAL_WAIT ? 0 : amount.cpu) + (part == SORT_TOTAL_CPU ? 0 : amount.wait);
}

static int compare_rows(const void *left, const void *right, void *catalog)
{
    const struct ranked_row *a = left, *b = right;

    for (size_t i = 0; i < G_N_ELEMENTS(a->weights); i++)
        if (a->weights[i] != b->weights[i])
            return a->weights[i] > b->weights[i] ? -1 : 1;
    return strcmp(catalog_frame((struct catalog *)catalog, a->row->frame)->label,
                  catalog_frame((struct catalog *)catalog, b->row->frame)->label);
}

GArray *columns_rank(const struct digest *digest, enum sort sort)
{
    GArray *ranked = g_array_sized_new(FALSE, FALSE, sizeof(struct ranked_row), digest->rows->len);

    for (guint i = 0; i < digest->rows->len; i++) {
        const struct digest_row *row = &g_array_index(digest->rows, struct digest_row, i);
        struct ranked_row entry = {.key = catalog_frame(digest->catalog, row->frame)->key, .row = row};

        entry.weights[sort >= SORT_TOTAL] = sort_weight(sort, row->figures.own);
        entry.weights[sort < SORT_TOTAL] = sort_weight(sort, row->figures.total);
        /* Of a chain of mere callers the innermost is the program's own, and the outermost a framework's. */
        entry.weights[2] = row->figures.own.cpu || row->figures.own.wait ? 0 : i;
        if (!digest->matches || digest->matches[row->frame])
            g_array_append_val(ranked, entry);
    }
    g_array_sort_with_data(ranked, compare_rows, (void *)digest->catalog);
    return ranked;
}

struct figure_text columns_percent(const struct digest *digest, uint64_t samples)
{
    double percent = 100 * (double)samples / digest->full;
    struct figure_text figure;

    if (percent < 99999)
        snprintf(figure.text, sizeof figure.text, "%.*f", percent < 999.9, percent);
    else
        snprintf(figure.text, sizeof figure.text, "%.0fk", percent / 1000);
    return figure;
}

struct figure_text columns_time(int64_t time)
{
    long seconds = time / NS_PER_S, minutes = seconds / 60, hours = minutes / 60;
    struct figure_text figure;

    if (seconds < 100)
        snprintf(figure.text, sizeof figure.text, "%.*fs", seconds < 10 ? 2 : 1, (double)time / NS_PER_S);
    else if (!hours)
        snprintf(figure.text, sizeof figure.text, "%ldm%02lds", minutes, seconds % 60);
    else if (hours < 100)
        snprintf(figure.text, sizeof figure.text, "%ldh%02ldm", hours, minutes % 60);
    else
        snprintf(figure.text, sizeof figure.text, "%ldd%02ldh", hours / 24, hours % 24);
    return figure;
}

struct layout {
    bool has_group[2]; /* own, total */
    bool has_detail, has_trend;
};

static struct layout layout_of(const struct columns *columns, const struct canvas *canvas)
{
    bool has_both = canvas->width >= ROOM_FOR_BOTH;

    return (struct layout){
        .has_group = {has_both || columns->sort < SORT_TOTAL, has_both || columns->sort >= SORT_TOTAL},
        .has_detail = columns->has_trend && canvas->width >= ROOM_FOR_DETAIL && columns->digest->span.ticks,
        .has_trend = columns->has_trend && canvas->width >= ROOM_FOR_TREND && columns->digest->span.ticks,
    };
}

static int group_width(struct layout layout, bool is_total)
{
    return 2 * FIGURE_WIDTH + (layout.has_detail ? TIME_WIDTH + (is_total ? 0 : FIGURE_WIDTH) : 0);
}

static void draw_groups(struct pen pen, struct layout layout, const char *note)
{
    for (int is_total = 0; is_total < 2; is_total++) {
        const char *name = is_total ? " total " : " own ";
        int rule = group_width(layout, is_total) - 1 - (int)strlen(name);

        if (!layout.has_group[is_total])
            continue;
        pen_take(&pen, 1);
        pen_repeat(&pen, STYLE_DIM, "─", rule / 2);
        pen_text(&pen, STYLE_PLAIN, name);
        pen_repeat(&pen, STYLE_DIM, "─", rule - rule / 2);
    }
    pen_take(&pen, 2);
    pen_text(&pen, STYLE_DIM, note);
}

void columns_draw_heading(const struct columns *columns, struct area *area, const char *title,
                          const char *note)
{
    struct layout layout = layout_of(columns, area->canvas);
    enum sort part = sort_as_total(columns->sort);

    if (area->height >= LINES_FOR_GROUPS)
        draw_groups(area_take_line(area), layout, note);

    struct pen pen = area_take_line(area);
    pen_paint(pen, STYLE_HEADING);
    for (int is_total = 0; is_total < 2; is_total++) {
        bool sorts = is_total == (columns->sort >= SORT_TOTAL);

        if (!layout.has_group[is_total])
            continue;
        pen_text(&pen, sorts && part != SORT_TOTAL_WAIT ? STYLE_SORTED : STYLE_HEADING, "  CPU%");
        pen_text(&pen, sorts && part != SORT_TOTAL_CPU ? STYLE_SORTED : STYLE_HEADING, " WAIT%");
        if (layout.has_detail)
            pen_text(&pen, STYLE_HEADING, is_total ? "    TIME" : "  GIL%    TIME");
    }
    pen_printf(&pen, STYLE_HEADING, "  %s%s", layout.has_trend ? "TREND      " : "", title);
}

void columns_draw_percent(struct pen *pen, const struct digest *digest, uint64_t samples, enum style style)
{
    if (samples)
        pen_printf(pen, style, "%*s", FIGURE_WIDTH, columns_percent(digest, samples).text);
    else
        pen_printf(pen, STYLE_DIM, "%*s·", FIGURE_WIDTH - 1, "");
}

/* To the scale of the row's own peak, but a small row stays low. */
static void draw_trend(struct pen *pen, const struct columns *columns, const struct trend *trend)
{
    static const char *const levels[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    const int top = G_N_ELEMENTS(levels) - 1;
    double shares[SLICES], peak = 0.25;

    for (int i = 0; i < SLICES; i++) {
        shares[i] = (double)sort_weight(columns->sort, trend->own[i]) /
                    (double)MAX(columns->digest->ledger->slices[i].span.ticks, 1);
        peak = MAX(peak, shares[i]);
    }
    for (int i = 0; i < SLICES; i++)
        pen_text(pen, trend->own[i].cpu >= trend->own[i].wait ? STYLE_CPU : STYLE_WAIT,
                 levels[shares[i] > 0 ? MAX(lround(shares[i] / peak * top), 1) : 0]);
    pen_take(pen, 1);
}

static void draw_group(struct pen pen, const struct digest *digest, struct amount amount,
                       const uint64_t *gil_wait)
{
    uint64_t samples = amount.cpu + amount.wait;
    double time = (double)samples * (double)facts_sample_time(&digest->ledger->facts);

    columns_draw_percent(&pen, digest, amount.cpu, STYLE_CPU);
    columns_draw_percent(&pen, digest, amount.wait, STYLE_WAIT);
    if (pen_room(&pen) && gil_wait)
        columns_draw_percent(&pen, digest, *gil_wait, STYLE_WAIT);
    if (pen_room(&pen) && samples)
        pen_printf(&pen, STYLE_PLAIN, "%*s", TIME_WIDTH, columns_time((int64_t)MIN(time, 1e18)).text);
}

void columns_draw(const struct columns *columns, struct pen *pen, const struct figures *figures,
                  const struct trend *trend)
{
    struct layout layout = layout_of(columns, pen->canvas);

    for (int is_total = 0; is_total < 2; is_total++) {
        struct pen part = pen_take(pen, layout.has_group[is_total] ? group_width(layout, is_total) : 0);

        if (figures)
            draw_group(part, columns->digest, is_total ? figures->total : figures->own,
                       is_total ? NULL : &figures->gil_wait);
    }
    pen_take(pen, 2);
    if (layout.has_trend)
        draw_trend(pen, columns, trend);
}

void columns_draw_mark(struct pen *pen, const struct known_frame *known)
{
    const struct frame *frame = known->frame;
    enum time_kind kind = time_kind_of_frame(frame);
    const char *mark = frame->inlined                ? "inl"
                       : frame->jitted               ? "jit"
                       : frame->kind == FRAME_NATIVE ? "c"
                       : frame->kind == FRAME_PYTHON ? "py"
                                                     : "";

    pen_printf(pen, kind == TIME_INTERPRETED || kind == TIME_KINDS ? STYLE_DIM : STYLE_KIND + kind, "%-4s",
               mark);
}

/* Whole directories go first, and a file's name is not cut down to a stub. */
static void draw_place(struct pen *pen, const char *place)
{
    pen_take(pen, 2);
    while (canvas_text_width(pen->canvas, place) > pen_room(pen) && strchr(place, '/'))
        place = strchr(place, '/') + 1;
    if (pen_room(pen) >= MIN(canvas_text_width(pen->canvas, place), SHORTEST_PLACE))
        pen_text_end(pen, STYLE_DIM, place);
}

void columns_draw_label(struct pen *pen, const struct digest *digest, frame_id id)
{
    const struct known_frame *frame = catalog_frame(digest->catalog, id);
    const char *rest = frame->label + frame->name_length;
    g_autofree char *name = g_strndup(frame->label, frame->name_length);
    enum style style = digest->matches && digest->matches[id] ? STYLE_MATCH : STYLE_PLAIN;

    /* A Python name says most at its end, after its classes; a C++ name ends in its arguments. */
    (frame->frame->kind == FRAME_PYTHON ? pen_text_end : pen_text)(pen, style, name);
    if (*rest) {
        g_autofree char *place = g_strndup(rest + strlen(" ("), strlen(rest) - strlen(" ()"));

        draw_place(pen, place);
    }
}
