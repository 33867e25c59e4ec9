/* The report for people: the run, time by kind, the hottest functions and lines, and a call tree. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "formats/formats.h"
#include "profile/aggregate.h"
#include "profile/time_kind.h"

#define SMALLEST_BRANCH 0.01

enum {
    TABLE_ROWS = 20,
    MAX_INDENT = 30,
    MAX_LABEL = 200, /* characters */
};

struct page {
    FILE *out;
    uint64_t samples;
    int64_t sample_time;
};

struct row {
    const char *label;
    uint64_t own, total;
    uint32_t counted_in; /* the last stack that added to `total`, from 1: recursion counts once */
};

static double percent(const struct page *page, uint64_t samples)
{
    return 100.0 * samples / page->samples;
}

static void print_amount(const struct page *page, uint64_t samples)
{
    if (page->sample_time)
        fprintf(page->out, " %5.1f%% %9.3f s", percent(page, samples),
                (double)samples * page->sample_time / NS_PER_S);
    else
        fprintf(page->out, " %5.1f%% %11" PRIu64, percent(page, samples), samples);
}

/* The end of a label has the file and line, so a long one loses its middle. */
static void print_label(const struct page *page, const char *label)
{
    long length = g_utf8_strlen(label, -1);

    if (length > MAX_LABEL) {
        fprintf(page->out, "%.*s...", (int)(g_utf8_offset_to_pointer(label, MAX_LABEL / 2) - label), label);
        label = g_utf8_offset_to_pointer(label, length - MAX_LABEL / 2);
    }
    fputs(label, page->out);
}

static void print_fact(const struct page *page, const char *name, const char *value)
{
    g_autofree char *printable = text_printable(value);

    if (*value)
        fprintf(page->out, "%-10s %s\n", name, printable);
}

static void print_run(const struct page *page, const struct document *document)
{
    const struct run_facts *facts = profile_read_facts(document->profile);
    const struct selection *selection = document->selection;
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(facts->start / NS_PER_S);
    g_autofree char *date = g_date_time_format(start, "%F %T UTC");

    fprintf(page->out, "%s\n\n", document->title);
    print_fact(page, "Started", facts->start ? date : "");
    if (facts->ticks && facts->period)
        fprintf(page->out, "%-10s %.1f s at %.0f Hz, %" PRIu64 " dropped\n", "Sampled",
                (double)facts->duration / NS_PER_S, (double)NS_PER_S / page->sample_time, facts->dropped);
    print_fact(page, "Python", facts->python);
    print_fact(page, "JITs", facts->jits);
    print_fact(page, "Eval hook", facts->eval_hook);
    fprintf(page->out, "%-10s %" PRIu64 "%s\n", "Samples", page->samples,
            facts->untimed    ? ""
            : selection->gil  ? " of the thread that held the GIL"
            : selection->idle ? " of all threads (wall time)"
                              : " of running threads (CPU time)");
}

static void print_kinds(const struct page *page, const struct profile *selected)
{
    uint64_t samples[TIME_KINDS] = {0};

    time_kind_split(selected, samples);
    fputs("\nTime by kind\n", page->out);
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        if (samples[kind]) {
            print_amount(page, samples[kind]);
            fprintf(page->out, "  %s\n", time_kind_name_in(kind, profile_read_facts(selected)));
        }
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    if (a->own != b->own)
        return a->own > b->own ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return g_strcmp0(a->label, b->label);
}

static void print_hottest(const struct page *page, const char *heading, const struct aggregate *aggregate)
{
    uint32_t count = profile_frame_count(aggregate->profile);
    g_autofree struct row *rows = g_new0(struct row, count + 1);

    for (uint32_t i = 0; i < aggregate->stack_count; i++) {
        const struct stack_total *entry = aggregate_stack(aggregate, i);

        for (uint32_t depth = 0; depth < entry->stack.depth; depth++) {
            struct row *row = &rows[entry->stack.frames[depth]];

            row->label = aggregate->labels[entry->stack.frames[depth]];
            row->total += row->counted_in == i + 1 ? 0 : entry->samples;
            row->own += depth + 1 == entry->stack.depth ? entry->samples : 0;
            row->counted_in = i + 1;
        }
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    fprintf(page->out, "\n%s\n%19s %19s\n", heading, "own", "total");
    for (uint32_t i = 0; i < MIN(count, TABLE_ROWS) && rows[i].own; i++) {
        print_amount(page, rows[i].own);
        fputc(' ', page->out);
        print_amount(page, rows[i].total);
        fputs("  ", page->out);
        print_label(page, rows[i].label);
        fputc('\n', page->out);
    }
}

/* A node that waits to be printed. */
struct branch {
    uint32_t node, indent;
    uint64_t total;
};

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;

    if (a->total != b->total)
        return a->total < b->total ? -1 : 1;
    return a->node > b->node ? -1 : 1;
}

/* Pushes the children worth showing, so that the heaviest comes off first. */
static void push_children(GArray *pending, const struct call_node *nodes, uint32_t parent, uint32_t indent)
{
    guint first = pending->len;

    for (uint32_t child = parent + 1; child < nodes[parent].end; child = nodes[child].end)
        if (nodes[child].total >= SMALLEST_BRANCH * nodes[0].total)
            g_array_append_vals(pending, &(struct branch){child, indent, nodes[child].total}, 1);
    if (pending->len > first)
        qsort(&g_array_index(pending, struct branch, first), pending->len - first, sizeof(struct branch),
              compare_branches);
}

static void print_tree(const struct page *page, const struct aggregate *aggregate)
{
    g_autoptr(GArray) tree = aggregate_call_tree(aggregate, NULL);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct branch));
    const struct call_node *nodes = (const struct call_node *)tree->data;

    fprintf(page->out, "\nCall tree, down to %g%%\n%19s %7s\n", 100 * SMALLEST_BRANCH, "total", "own");
    for (push_children(pending, nodes, 0, 0); pending->len;) {
        struct branch branch = g_array_index(pending, struct branch, pending->len - 1);
        uint32_t last = branch.node;
        uint64_t own = nodes[last].own;

        g_array_set_size(pending, pending->len - 1);
        /* Recursion that never forks takes one row. */
        while (last + 1 < nodes[last].end && nodes[last + 1].end == nodes[last].end &&
               nodes[last + 1].frame == nodes[last].frame)
            own += nodes[++last].own;
        print_amount(page, branch.total);
        fprintf(page->out, " %6.1f%%  %*s", percent(page, own), (int)MIN(branch.indent, MAX_INDENT), "");
        if (branch.indent > MAX_INDENT)
            fprintf(page->out, "+%u ", branch.indent - MAX_INDENT);
        print_label(page, aggregate->labels[nodes[last].frame]);
        if (last > branch.node)
            fprintf(page->out, " x%u", last - branch.node + 1);
        fputc('\n', page->out);
        push_children(pending, nodes, last, branch.indent + 1);
    }
}

void text_write(const struct document *document, FILE *out)
{
    const struct run_facts *facts = profile_read_facts(document->profile);
    g_autoptr(Aggregate) asked = aggregate_unsorted(document->profile, document->selection);
    struct page page = {out, asked->samples, facts_sample_time(facts)};

    print_run(&page, document);
    if (!page.samples)
        return;
    print_kinds(&page, asked->profile);

    g_autoptr(Aggregate) functions =
        aggregate_new(asked->profile, &(struct selection){.idle = true, .by_function = true});

    print_hottest(&page, "Hottest functions", functions);
    if (!document->selection->by_function)
        print_hottest(&page,
                      facts->approximate_lines ? "Hottest lines (approximate in JIT code)" : "Hottest lines",
                      asked);
    print_tree(&page, functions);
}
