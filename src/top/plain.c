#include "top/plain.h"

#include "base/clock.h"
#include "base/text.h"
#include "top/columns.h"

enum {
    ROWS = 40
};

static void print_fact(GString *out, const char *name, const char *value)
{
    g_autofree char *printable = text_printable(value);

    if (*value)
        g_string_append_printf(out, ", %s %s", name, printable);
}

static void print_heading(GString *out, const struct digest *digest, bool is_whole)
{
    const struct run_facts *facts = &digest->ledger->facts;
    double seconds = (double)MAX(digest->span.duration, 1) / NS_PER_S,
           end = (double)facts->duration / NS_PER_S;
    const char *separator = "Time:";
    uint64_t all = 0;

    if (!digest->span.ticks)
        g_string_append(out, "All samples");
    else if (is_whole)
        g_string_append_printf(out, "All %.1f s at %.0f Hz", seconds, (double)digest->span.ticks / seconds);
    else
        g_string_append_printf(out, "From %.1f s to %.1f s at %.0f Hz", MAX(end - seconds, 0), end,
                               (double)digest->span.ticks / seconds);
    print_fact(out, "Python", facts->python);
    print_fact(out, "JIT", facts->jits);
    print_fact(out, "eval hook", facts->eval_hook);
    g_string_append_printf(out, ", GIL held %s%%, awaited %s%%\n",
                           columns_percent(digest, digest->gil_held).text,
                           columns_percent(digest, digest->gil_wait).text);
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        all += digest->kinds[kind];
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        if (digest->kinds[kind]) {
            g_string_append_printf(out, "%s %s %.1f%%", separator, time_kind_name_in(kind, facts),
                                   100 * (double)digest->kinds[kind] / (double)all);
            separator = ",";
        }
    }
    g_string_append_printf(out, "%s%8s %9s %10s %11s  FUNCTION\n", all ? "\n" : "", "OWN-CPU%", "OWN-WAIT%",
                           "TOTAL-CPU%", "TOTAL-WAIT%");
}

char *plain_table(const struct ledger *ledger, const struct selection *selection, bool is_whole)
{
    struct scope scope = {.slices = !is_whole,
                          .by_line = !selection->by_function,
                          .idle = selection->idle,
                          .gil = selection->gil};
    g_autoptr(Digest) digest = digest_new(ledger, &scope);
    g_autoptr(GArray) ranked = columns_rank(digest, SORT_OWN);
    g_autoptr(GString) label = g_string_new(NULL);
    GString *out = g_string_new(NULL);

    print_heading(out, digest, is_whole);
    for (guint i = 0; i < MIN(ranked->len, ROWS); i++) {
        const struct digest_row *row = g_array_index(ranked, struct ranked_row, i).row;
        const struct figures *figures = &row->figures;

        frame_append_label(g_string_truncate(label, 0), catalog_frame(digest->catalog, row->frame)->frame,
                           false);
        g_string_append_printf(out, "%8s %9s %10s %11s  %s\n", columns_percent(digest, figures->own.cpu).text,
                               columns_percent(digest, figures->own.wait).text,
                               columns_percent(digest, figures->total.cpu).text,
                               columns_percent(digest, figures->total.wait).text, label->str);
    }
    if (digest->left_out_as_idle)
        g_string_append_printf(out, "Left out: %s%% in idle threads. --idle counts them.\n",
                               columns_percent(digest, digest->left_out_as_idle).text);
    return g_string_free(g_string_append_c(out, '\n'), FALSE);
}
