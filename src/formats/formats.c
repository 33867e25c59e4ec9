#include "formats/formats.h"

#include <string.h>

const struct format profile_formats[] = {
    {.name = "html", .suffixes = {".html", ".htm"}, .write = html_write},
    {.name = "flamegraph", .suffixes = {".svg"}, .write = flamegraph_write, .totals_only = true},
    {.name = "folded", .alias = "raw", .suffixes = {".folded"}, .write = folded_write, .totals_only = true},
    {.name = "pprof", .suffixes = {".pb.gz", ".pprof"}, .write = pprof_write},
    {.name = "speedscope", .suffixes = {".speedscope.json"}, .write = speedscope_write},
    {.name = "firefox", .suffixes = {".firefox.json"}, .write = firefox_write},
    {.name = "chrometrace", .suffixes = {".trace.json"}, .write = chrometrace_write},
    {.name = "callgrind", .suffixes = {".callgrind"}, .write = callgrind_write, .totals_only = true},
    {.name = "text", .suffixes = {".txt"}, .write = text_write, .totals_only = true},
    {0},
};

const struct format *format_named_in(const struct format *table, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; table[i].name; i++) {
        if (!strcmp(name, table[i].name) || !g_strcmp0(name, table[i].alias))
            return &table[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", table[i].name);
    }
    fail(error, "'%s' is not a format. Choose from %s", name, names->str);
    return NULL;
}

const struct format *format_of_path_in(const struct format *table, const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);

    for (size_t i = 0; table[i].name; i++)
        for (size_t k = 0; k < G_N_ELEMENTS(table[i].suffixes); k++)
            if (table[i].suffixes[k] && g_str_has_suffix(lower, table[i].suffixes[k]))
                return &table[i];
    return NULL;
}

char *format_list_suffixes(const struct format *table)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; table[i].name; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", table[i].suffixes[0]);
    return g_string_free(list, FALSE);
}
