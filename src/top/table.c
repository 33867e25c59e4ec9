#include "top/table.h"

#include "base/clock.h"
#include "profile/aggregate.h"

enum {
    MAX_ROWS = 1 << 17
};

struct row {
    char *label;
    uint64_t own, total;
    uint64_t last_stack; /* a recursive function counts once in a stack */
};

struct table {
    GHashTable *rows; /* by label */
    uint64_t samples, stacks;
    int64_t sample_time;
};

struct table *table_new(void)
{
    struct table *table = g_new0(struct table, 1);

    table->rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return table;
}

void table_free(struct table *table)
{
    g_hash_table_unref(table->rows);
    g_free(table);
}

static struct row *row_for(struct table *table, const char *label)
{
    if (g_hash_table_size(table->rows) >= MAX_ROWS && !g_hash_table_contains(table->rows, label))
        label = MARKER_TRUNCATED;

    struct row *row = g_hash_table_lookup(table->rows, label);
    if (!row) {
        row = g_new0(struct row, 1);
        row->label = g_strdup(label);
        g_hash_table_insert(table->rows, row->label, row);
    }
    return row;
}

void table_add(struct table *table, const struct profile *profile, const struct selection *selection)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(profile, selection);

    table->samples += aggregate->samples;
    table->sample_time = facts_sample_time(profile_read_facts(profile));
    for (uint32_t i = 0; i < aggregate->stack_count; i++) {
        const struct stack_total *entry = &aggregate->stacks[i];

        table->stacks++;
        for (uint32_t depth = 0; depth < entry->stack.depth; depth++) {
            struct row *row = row_for(table, aggregate->labels[entry->stack.frames[depth]]);

            row->own += depth + 1 == entry->stack.depth ? entry->samples : 0;
            row->total += row->last_stack != table->stacks ? entry->samples : 0;
            row->last_stack = table->stacks;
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

void table_print(const struct table *table, FILE *out, unsigned rows)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(table->rows), compare_rows);
    double percent = 100.0 / (double)MAX(table->samples, 1), seconds = (double)table->sample_time / NS_PER_S;

    fprintf(out, "%6s %7s %9s %9s  %s\n", "OWN%", "TOTAL%", "OWN", "TOTAL", "FUNCTION");
    for (const GList *item = sorted; item && rows > 0; item = item->next, rows--) {
        const struct row *row = item->data;

        fprintf(out, "%6.1f %7.1f %8.2fs %8.2fs  %s\n", (double)row->own * percent,
                (double)row->total * percent, (double)row->own * seconds, (double)row->total * seconds,
                row->label);
    }
    if (!sorted)
        fputs("No samples count so far. Sleeping threads count only with --idle.\n", out);
}
