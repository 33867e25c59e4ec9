/* A comparison as a red and blue flame graph, which has the shape of the new summary. */
#include <math.h>

#include "compare/verdict.h"
#include "formats/assets.h"
#include "formats/flamegraph_look.h"
#include "formats/markup.h"

#define LARGE_CHANGE 1.5 /* times */

enum tint {
    TINT_MUCH_FASTER,
    TINT_FASTER,
    TINT_SAME,
    TINT_SLOWER,
    TINT_MUCH_SLOWER,
    TINTS,
};

static const struct color_names tints[TINTS] = {
    {"much-faster", "Much faster"}, {"faster", "Faster"},           {"same", "No clear change"},
    {"slower", "Slower"},           {"much-slower", "Much slower"},
};

/* Each function is a frame whose name is the whole key. */
static struct profile *profile_of_tree(const struct summary *summary, enum clock_kind clock)
{
    struct profile *profile = profile_new();
    g_autofree double *own = g_new0(double, summary->nodes->len);
    double scale =
        summary_samples(summary, clock) / MAX(summary_whole(summary, clock) * summary->runs->len, 1);
    struct sample sample = {.thread = profile_intern_thread(profile, &(struct profile_thread){0}),
                            .state = STATE_RUNNING};

    for (uint32_t i = 1; i < summary->nodes->len; i++) {
        own[i] += summary_node(summary, i)->time[clock];
        own[summary_node(summary, i)->parent] -= summary_node(summary, i)->time[clock];
    }
    for (uint32_t i = 1; i < summary->nodes->len; i++) {
        double count = round(MIN(own[i] * scale, (double)UINT32_MAX));
        frame_id frames[MAX_TREE_DEPTH];

        if (count < 1)
            continue;
        for (const struct summary_node *node = summary_node(summary, i); node->depth;
             node = summary_node(summary, node->parent))
            frames[node->depth - 1] = profile_intern_frame(
                profile, &(struct frame){.name = summary_function(summary, node->function)->key});
        sample.stack = profile_intern_stack(profile, (struct stack){frames, summary_node(summary, i)->depth});
        sample.count = (uint32_t)count;
        profile_add_sample(profile, &sample);
    }
    return profile;
}

static enum tint tint_of_function(const struct comparison *comparison, const struct compared *function)
{
    for (int extent = 0; extent < EXTENTS; extent++) {
        const struct change *change = &function->change[extent];
        int direction = comparison_direction(comparison, change);
        bool is_large =
            MAX(change->before, change->after) > LARGE_CHANGE * MIN(change->before, change->after);

        if (direction)
            return TINT_SAME + direction * (is_large ? 2 : 1);
    }
    return TINT_SAME;
}

static int tint_of_frame(const struct frame *frame, GString *note, const void *data)
{
    const struct comparison *comparison = data;
    uint32_t index = frame ? summary_find(comparison->pairing.new, frame->name) : NO_FUNCTION;

    if (index == NO_FUNCTION)
        return TINT_SAME;
    for (int extent = 0; extent < EXTENTS; extent++) {
        const struct change *change = &compared_at(comparison, index)->change[extent];
        g_autofree char *before = format_milliseconds(change->before),
                        *after = format_milliseconds(change->after);
        g_autofree char *growth = format_growth(change);

        g_string_append_printf(note, "\n%s, on all paths: %s → %s %s", extent == EXTENT_OWN ? "Own" : "Total",
                               before, after, growth);
    }
    return (int)tint_of_function(comparison, compared_at(comparison, index));
}

static void write_graph(const struct document *document, bool is_embedded, FILE *out)
{
    const struct verdict *verdict = document->subject;
    g_autoptr(Profile) profile = profile_of_tree(verdict->new, verdict->clock);
    g_autofree char *before = format_milliseconds(verdict->comparison->whole.before);
    g_autofree char *after = format_milliseconds(verdict->comparison->whole.after);
    g_autofree char *facts =
        g_strdup_printf("%s → %s of %s time a run · new CPU times divided by %.2f", before, after,
                        verdict->clock == CLOCK_CPU ? "CPU" : "wall", verdict->comparison->runner.slowness);
    struct recoloring recoloring = {tints, TINTS, tint_of_frame, verdict->comparison, facts, is_embedded};

    flamegraph_write_recolored(
        &(struct document){.profile = profile, .selection = &(struct selection){0}, .title = document->title},
        &recoloring, out);
}

void verdict_write_svg(const struct document *document, FILE *out)
{
    write_graph(document, false, out);
}

static void write_element(const char *tag, const char *text, FILE *out)
{
    fprintf(out, "<%s>", tag);
    markup_write_text(text, -1, out);
    fprintf(out, "</%s>", tag);
}

static void write_row(const char *style, const char *tag, const char *const *cells, FILE *out)
{
    fprintf(out, "\n<tr class=\"%s\">", style);
    for (int column = 0; column < TABLE_COLUMNS; column++)
        write_element(tag, cells[column], out);
    fputs("</tr>", out);
}

void verdict_write_html(const struct document *document, FILE *out)
{
    const struct verdict *verdict = document->subject;

    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" href=\"data:,\">\n",
          out);
    write_element("title", document->title, out);
    fprintf(out, "\n<style>\n%s</style>\n", asset_diff_style);
    write_element("h1", document->title, out);
    for (guint i = 0; i < verdict->notes->len; i++)
        write_element("p", verdict->notes->pdata[i], out);
    fputs("\n<table>", out);
    write_row("", "th", table_heads, out);
    for (guint i = 0; i < MIN(verdict->ranked->len, TABLE_LENGTH / 2); i++) {
        g_auto(GStrv) cells = verdict_table_row(verdict, i);

        write_row(tints[tint_of_function(verdict->comparison, verdict->ranked->pdata[i])].style, "td",
                  (const char *const *)cells, out);
    }
    fputs("\n</table>\n<p>" TABLE_LEGEND "</p>\n", out);
    write_graph(document, true, out);
    fputs("</html>\n", out);
}
