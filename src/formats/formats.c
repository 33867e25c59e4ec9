#include "formats/formats.h"

#include <string.h>

static const struct format formats[] = {
    {.name = "html", .suffixes = {".html", ".htm"}, .write = html_write},
    {.name = "flamegraph", .suffixes = {".svg"}, .write = flamegraph_write, .totals_only = true},
    {.name = "folded", .alias = "raw", .suffixes = {".folded"}, .write = folded_write, .totals_only = true},
    {.name = "pprof", .suffixes = {".pb.gz", ".pprof"}, .write = pprof_write},
    {.name = "speedscope", .suffixes = {".speedscope.json"}, .write = speedscope_write},
    {.name = "firefox", .suffixes = {".firefox.json"}, .write = firefox_write},
    {.name = "chrometrace", .suffixes = {".trace.json"}, .write = chrometrace_write},
    {.name = "callgrind", .suffixes = {".callgrind"}, .write = callgrind_write, .totals_only = true},
    {.name = "text", .suffixes = {".txt"}, .write = text_write, .totals_only = true},
};

const struct format *format_named(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!strcmp(name, formats[i].name) || !g_strcmp0(name, formats[i].alias))
            return &formats[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    }
    fail(error, "'%s' is not a format. Choose from %s", name, names->str);
    return NULL;
}

const struct format *format_of_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(formats[i].suffixes); k++)
            if (formats[i].suffixes[k] && g_str_has_suffix(lower, formats[i].suffixes[k]))
                return &formats[i];
    return NULL;
}

char *format_list_suffixes(void)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", formats[i].suffixes[0]);
    return g_string_free(list, FALSE);
}
