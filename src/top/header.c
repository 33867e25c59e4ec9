/* The lines above every page: the target, what we cost it, and where its time goes. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "top/pages.h"

enum {
    /* The heights of terminal from which more shows. */
    LINES_FOR_TITLE = 5,
    LINES_FOR_SPLIT = 10,
    LINES_FOR_METERS = 16,
    LINES_FOR_GAP = 30,
    SHORTEST_TITLE = 8,
};

char *header_describe_time(const struct display *view)
{
    const struct span *span = &view->digest->span;

    if (view->scope.slices)
        return g_strdup_printf("last %.0f s", MAX((double)span->duration / NS_PER_S, 1));
    if (!span->ticks && !view->options.pid)
        return g_strdup_printf("%.0f samples", view->digest->full);
    return g_strdup_printf("all %s", columns_time(span->duration).text);
}

static char *describe_cost(const struct display *view)
{
    const struct digest *digest = view->digest;
    double seconds = (double)digest->span.duration / NS_PER_S, percent = 100 / seconds / NS_PER_S;

    if (!digest->span.ticks || seconds <= 0)
        return g_strdup("");

    g_autofree char *own = view->options.pid
                               ? g_strdup_printf("our CPU %.1f%%, ", (double)digest->span.own_cpu * percent)
                               : g_strdup("");
    return g_strdup_printf("%.0f Hz, %spaused %.2f%%", (double)digest->span.ticks / seconds, own,
                           (double)digest->span.paused * percent);
}

static void draw_fact(struct pen *pen, const char *name, const char *value)
{
    g_autofree char *printable = text_printable(value);

    if (*value) {
        pen_printf(pen, STYLE_LABEL, " %s ", name);
        pen_printf(pen, STYLE_STRONG, "%s ", printable);
    }
}

static void draw_title(const struct display *view, struct pen pen)
{
    g_autofree char *pid = view->options.pid ? g_strdup_printf("%d", view->options.pid) : g_strdup("");
    g_autofree char *cost = describe_cost(view);

    draw_fact(&pen, "PID", pid);
    draw_fact(&pen, "Python", view->digest->ledger->facts.python);

    int room = pen_room(&pen) - (int)strlen(cost) - 3;
    struct pen title = pen_take(&pen, room >= SHORTEST_TITLE ? room : pen_room(&pen));
    pen_printf(&title, STYLE_PLAIN, " %s", view->options.title);
    pen_printf(&pen, STYLE_DIM, "  %s", cost);
}

static struct pen open_bar(struct pen *pen, const char *name)
{
    pen_printf(pen, STYLE_LABEL, " %-5s", name);
    pen_text(pen, STYLE_DIM, "[");

    struct pen bar = pen_take(pen, MAX(pen->canvas->width * 2 / 5 - 11, 10));
    pen_text(pen, STYLE_DIM, "]");
    pen_take(pen, 1);
    return bar;
}

/* Above one thread's worth, the bar stands for the next whole number of threads. */
static void draw_meter(struct pen *pen, const char *name, double share, enum style style)
{
    struct pen bar = open_bar(pen, name);
    g_autofree char *figure = g_strdup_printf("%5.0f%%", 100 * share);
    struct pen gauge = pen_take(&bar, pen_room(&bar) - (int)strlen(figure) + 1);

    pen_repeat(&gauge, style, "■", (int)lround(share / MAX(ceil(share - 0.05), 1) * pen_room(&gauge)));
    pen_text(&bar, STYLE_STRONG, figure + 1);
}

static void draw_census(const struct display *view, struct pen *pen)
{
    const struct digest *digest = view->digest;
    unsigned running = 0, waiting = 0, idle = 0;

    for (uint32_t thread = 0; thread < digest->threads->len; thread++) {
        const struct presence *presence = ledger_presence(digest->ledger, thread);

        if (presence->round && presence->round == digest->ledger->round) {
            const struct entry *entry = catalog_entry(digest->catalog, presence->entry);

            ++*(entry->state & STATE_RUNNING ? &running : digest_is_idle(digest, entry) ? &idle : &waiting);
        }
    }

    unsigned all = running + waiting + idle;
    pen_printf(pen, STYLE_PLAIN, "%u thread%s%s: %u running, %u waiting, %u idle", all, all == 1 ? "" : "s",
               view->options.pid && !view->ending ? "" : " at the end", running, waiting, idle);
}

static void draw_meters(const struct display *view, struct area *area)
{
    const struct digest *digest = view->digest;
    struct pen cpu = area_take_line(area), gil = area_take_line(area);
    double queue = (double)digest->gil_wait / digest->full;
    uint64_t running = 0;

    for (enum time_kind kind = 0; kind < TIME_WAITING; kind++)
        running += digest->kinds[kind];
    draw_meter(&cpu, "CPU", (double)running / digest->full, STYLE_CPU);
    draw_census(view, &cpu);
    draw_meter(&gil, "GIL", (double)digest->gil_held / digest->full, STYLE_KIND + TIME_GC);
    if (queue < 0.005)
        pen_text(&gil, STYLE_PLAIN, "no contention");
    else
        pen_printf(&gil, queue < 0.5 ? STYLE_PLAIN : STYLE_MATCH, "contention: %.2f threads wait for it",
                   queue);
}

/* Without colour each kind has a letter. */
static const char *glyph_of(const struct canvas *canvas, enum time_kind kind)
{
    static const char *const letters[TIME_KINDS] = {"#", "J", "C", "N", "G", "."};

    return canvas->has_colour ? "■" : letters[kind];
}

static const char *name_of(enum time_kind kind, const struct run_facts *facts, bool is_short)
{
    static const char *const short_names[TIME_KINDS] = {"interp", "JIT", "compile", "native", "GC", "wait"};

    if (!is_short)
        return time_kind_name_in(kind, facts);
    return time_kind_hides_native(kind, facts) ? "interp/C" : short_names[kind];
}

/* Returns its width. */
static int draw_legend(struct pen pen, const struct digest *digest, double all, bool is_short)
{
    const uint64_t *kinds = digest->kinds;
    int width = 0;

    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        if ((double)kinds[kind] < 0.005 * all)
            continue;

        g_autofree char *text = g_strdup_printf(
            "%s%s%s %.0f%%%s", pen.canvas->has_colour ? "" : glyph_of(pen.canvas, kind),
            pen.canvas->has_colour ? "" : " ", name_of(kind, &digest->ledger->facts, is_short),
            100 * (double)kinds[kind] / all, is_short ? "" : " ");
        width += (int)strlen(text) + 1;
        pen_text(&pen, STYLE_KIND + kind, text);
        pen_take(&pen, 1);
    }
    return width;
}

static void draw_split(const struct digest *digest, struct pen pen)
{
    struct pen bar = open_bar(&pen, "Time");
    int start = bar.x, width = pen_room(&bar);
    double all = 0, before = 0;

    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        all += (double)digest->kinds[kind];
    if (all == 0)
        return;
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        before += (double)digest->kinds[kind];
        pen_repeat(&bar, STYLE_KIND + kind, glyph_of(pen.canvas, kind),
                   start + (int)lround(before / all * width) - bar.x);
    }
    draw_legend(pen, digest, all, draw_legend(pen_at(pen.canvas, -1), digest, all, false) > pen_room(&pen));
}

void header_draw(struct display *view, struct area *area)
{
    const struct run_facts *facts = &view->digest->ledger->facts;
    int lines = area->canvas->height;

    if (lines >= LINES_FOR_TITLE)
        draw_title(view, area_take_line(area));
    if (lines >= LINES_FOR_METERS && (*facts->jits || *facts->eval_hook)) {
        struct pen pen = area_take_line(area);

        draw_fact(&pen, "JIT", facts->jits);
        draw_fact(&pen, "Eval hook", facts->eval_hook);
    }
    if (lines >= LINES_FOR_METERS && (view->options.pid || view->digest->span.ticks))
        draw_meters(view, area);
    if (lines >= LINES_FOR_SPLIT)
        draw_split(view->digest, area_take_line(area));
    if (view->ending) {
        struct pen pen = area_take_line(area);

        pen_paint(pen, STYLE_NOTICE);
        pen_printf(&pen, STYLE_NOTICE, " %s", view->ending);
    } else if (lines >= LINES_FOR_GAP) {
        area_take_line(area);
    }
}
