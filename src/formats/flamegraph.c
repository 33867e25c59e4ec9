/* A flame graph as SVG, root at the top: a finished picture, to which a script adds zoom and search. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "formats/assets.h"
#include "formats/flamegraph_look.h"
#include "formats/formats.h"
#include "formats/markup.h"
#include "profile/aggregate.h"

enum { /* pixels */
    WIDTH = 1200,
    MARGIN = 16,
    HEADER = 72,
    FOOTER = 34,
    ROW = 20,
    PADDING = 4,
};
#define COLUMN 6.65 /* the width of a character in a box */

/* Past this many boxes the narrowest are left out, but none that is a pixel wide. */
enum {
    MOST_BOXES = 10000
};

struct picture {
    const struct aggregate *aggregate;
    const struct call_node *nodes;
    uint32_t node_count;
    uint64_t narrowest; /* in samples, of the boxes drawn */
    uint32_t rows;
    bool has_color[COLORS];
    const struct recoloring *recoloring; /* or NULL */
    FILE *out;
};

static void choose_boxes(struct picture *picture)
{
    uint32_t by_magnitude[65] = {0}, boxes = picture->node_count;

    for (uint32_t i = 0; i < picture->node_count; i++)
        by_magnitude[g_bit_storage(picture->nodes[i].total)]++;
    picture->narrowest = 1;
    while (boxes > MOST_BOXES && 2 * picture->narrowest <= picture->aggregate->samples / WIDTH) {
        boxes -= by_magnitude[g_bit_storage(picture->narrowest)];
        picture->narrowest *= 2;
    }
    for (uint32_t i = 1; i < picture->node_count; i++) {
        const struct call_node *node = &picture->nodes[i];

        if (node->total >= picture->narrowest) {
            picture->rows = MAX(picture->rows, node->depth + 1);
            picture->has_color[frame_color(profile_frame(picture->aggregate->profile, node->frame))] = true;
        }
    }
}

/* As much of the label as fits, with all after the name in a lighter ink. */
static void write_fitted_label(const char *label, double columns, FILE *out)
{
    const char *end = label, *at = label, *place = strstr(label, " (");

    if (columns < 3)
        return;
    for (int used = 0; *at; at = g_utf8_next_char(at)) {
        used += g_unichar_iswide(g_utf8_get_char(at)) ? 2 : 1;
        if (used > columns)
            break;
        if (used <= columns - 1)
            end = g_utf8_next_char(at);
    }
    if (!*at)
        end = at;
    if (!place || place > end)
        place = end;
    markup_write_text(label, place - label, out);
    fputs("<tspan>", out);
    markup_write_text(place, end - place, out);
    fputs(*end ? "…</tspan>" : "</tspan>", out);
}

static void write_box(const struct picture *picture, const struct call_node *node, uint64_t start)
{
    const struct frame *frame = node->depth ? profile_frame(picture->aggregate->profile, node->frame) : NULL;
    const char *label = frame ? picture->aggregate->labels[node->frame] : "all";
    double samples = picture->aggregate->samples, scale = (WIDTH - 2 * MARGIN) / samples;
    double x = MARGIN + start * scale, width = node->total * scale;
    uint32_t y = HEADER + node->depth * ROW;
    const struct recoloring *recoloring = picture->recoloring;
    g_autoptr(GString) note = g_string_new(NULL);
    const struct color_names *color =
        recoloring ? &recoloring->colors[recoloring->color_of(frame, note, recoloring->data)]
                   : &color_names[frame ? frame_color(frame) : COLOR_OTHER];
    FILE *out = picture->out;

    fprintf(out, "<g class=\"%s shade%u\" data-box=\"%" PRIu64 " %" PRIu64 " %u\"><title>", color->style,
            frame ? frame_shade(frame) : 0, start, node->total, node->depth);
    markup_write_text(label, -1, out);
    fprintf(out, "&#10;%" PRIu64 " sample%s, %.2f%%", node->total, node->total == 1 ? "" : "s",
            100.0 * node->total / samples);
    markup_write_text(note->str, -1, out);
    fprintf(out, "</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\"/>", x, y,
            width - MIN(1, width / 4), ROW - 1);
    fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + PADDING, y + 13);
    write_fitted_label(label, (width - 2 * PADDING) / COLUMN, out);
    fputs("</text></g>\n", out);
}

static void write_boxes(const struct picture *picture)
{
    g_autofree uint64_t *next_start = g_new0(uint64_t, picture->rows + 1); /* by depth */

    fputs("<g id=\"boxes\" xml:space=\"preserve\">\n", picture->out);
    for (uint32_t i = 0; i < picture->node_count;) {
        const struct call_node *node = &picture->nodes[i];
        uint64_t start = next_start[node->depth];

        next_start[node->depth] += node->total;
        if (node->total < picture->narrowest) {
            i = node->end;
            continue;
        }
        write_box(picture, node, start);
        next_start[node->depth + 1] = start;
        i++;
    }
    fputs("</g>\n", picture->out);
}

static void write_legend(const struct picture *picture)
{
    const struct recoloring *recoloring = picture->recoloring;
    const struct color_names *colors = recoloring ? recoloring->colors : color_names;
    int x = -MARGIN;

    fputs("<svg id=\"legend\" x=\"100%\" overflow=\"visible\">\n", picture->out);
    for (int color = (recoloring ? recoloring->color_count : COLORS) - 1; color >= 0; color--) {
        if (!recoloring && !picture->has_color[color])
            continue;
        x -= 34 + 6 * (int)strlen(colors[color].legend);
        fprintf(picture->out,
                "<rect class=\"%s\" x=\"%d\" y=\"49\" width=\"10\" height=\"10\" rx=\"3\"/>"
                "<text x=\"%d\" y=\"58\">%s</text>\n",
                colors[color].style, x + 14, x + 29, colors[color].legend);
    }
    fputs("</svg>\n", picture->out);
}

static void append_fact(GString *line, const char *name, const char *value)
{
    if (*value) {
        g_autofree char *printable = text_printable(value);

        g_string_append_printf(line, " · %s%s", name, printable);
    }
}

static void write_heading(const struct picture *picture, const struct document *document)
{
    const struct run_facts *facts = profile_read_facts(document->profile);
    const struct selection *selection = document->selection;
    uint64_t samples = picture->aggregate->samples;
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%" PRIu64 " sample%s", samples, samples == 1 ? "" : "s");
    if (facts_sample_time(facts))
        g_string_append_printf(line, " · %.2f s of %s time",
                               (double)samples * facts_sample_time(facts) / NS_PER_S,
                               selection->gil ? "GIL" : (selection->idle ? "wall" : "CPU"));
    append_fact(line, "Python ", facts->python);
    append_fact(line, "JIT: ", facts->jits);
    fprintf(picture->out, "<text id=\"title\" x=\"%d\" y=\"32\">", MARGIN);
    markup_write_text(document->title, -1, picture->out);
    fprintf(picture->out, "</text>\n<text id=\"facts\" x=\"%d\" y=\"58\">", MARGIN);
    markup_write_text(picture->recoloring ? picture->recoloring->facts : line->str, -1, picture->out);
    fputs("</text>\n", picture->out);
}

static void write_footer(const struct picture *picture, uint32_t y)
{
    fprintf(picture->out, "<text x=\"%d\" y=\"%u\">%s", MARGIN, y,
            picture->rows ? "Callers stand above their callees; width is the share of samples."
                          : "No sample was selected. --idle counts sleeping threads too.");
    if (profile_read_facts(picture->aggregate->profile)->approximate_lines)
        fputs(" Lines in JIT code are approximate.", picture->out);
    if (picture->narrowest > 1)
        fprintf(picture->out,
                " <tspan id=\"omitted\">Frames of under %" PRIu64 " samples are left out.</tspan>",
                picture->narrowest);
    fputs("</text>\n", picture->out);
}

void flamegraph_write_recolored(const struct document *document, const struct recoloring *recoloring,
                                FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(document->profile, document->selection);
    g_autoptr(GArray) tree = aggregate_call_tree(aggregate, NULL);
    struct picture picture = {aggregate, (const void *)tree->data, tree->len, .recoloring = recoloring,
                              .out = out};

    choose_boxes(&picture);

    uint32_t height = HEADER + picture.rows * ROW + FOOTER;
    if (!recoloring || !recoloring->is_embedded)
        fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" "
            "data-geometry=\"%d %d %.2f\">\n<style>\n%s</style>\n"
            "<rect id=\"paper\" width=\"100%%\" height=\"100%%\" rx=\"8\"/>\n",
            WIDTH, height, WIDTH, height, MARGIN, PADDING, COLUMN, asset_flamegraph_style);
    write_heading(&picture, document);
    write_legend(&picture);
    write_boxes(&picture);
    write_footer(&picture, height - 13);
    fprintf(out, "<script><![CDATA[\n\"use strict\";\n%s]]></script>\n</svg>\n", asset_flamegraph_script);
}

void flamegraph_write(const struct document *document, FILE *out)
{
    flamegraph_write_recolored(document, NULL, out);
}
