#include "jit_report.h"

#include <stdio.h>

#include "base/text.h"

static void print_note(const char *before, const char *text, const char *after)
{
    g_autofree char *shown = text_printable(text);

    if (*text)
        fprintf(stderr, "pyframetop: %s%s%s\n", before, shown, after);
}

void jit_report_warnings(const struct jit_store *store)
{
    for (guint i = 0; i < store->complaints->len; i++)
        print_note("", store->complaints->pdata[i], "");
    if (store->unseen_frames)
        print_note("", "the process has JIT code, whose frames show only without --nonblocking", "");
}

void jit_report_notes(const struct jit_store *store)
{
    g_autofree char *jits = jit_store_list_jits(store);
    g_autofree char *hooks = jit_store_list_hooks(store);

    print_note("JIT code: ", jits, store->approximate_lines ? "; Python lines in it are approximate" : "");
    print_note("eval hook: ", hooks, "");
    jit_report_warnings(store);
}

char *jit_report_split(const uint64_t samples[TIME_KINDS], const struct run_facts *facts)
{
    GString *text = g_string_new(NULL);
    uint64_t running = 0;

    for (enum time_kind kind = 0; kind < TIME_WAITING; kind++)
        running += samples[kind];
    for (enum time_kind kind = 0; kind < TIME_WAITING; kind++)
        if (samples[kind])
            g_string_append_printf(text, "%s %.1f%% %s", text->len ? "," : ";",
                                   100 * (double)samples[kind] / (double)running,
                                   time_kind_name_in(kind, facts));
    return g_string_free(text, FALSE);
}
