#include "cpython/import_path.h"

#include "cpython/objects.h"

enum {
    MAX_PATH_ENTRIES = 4096
};

char *import_path_shorten(const struct runtime *runtime, uint64_t interpreter, const char *file)
{
    if (!strchr(file, '/') || *file == '<')
        return g_strdup(file);

    g_autoptr(View) view = view_new(runtime->process);
    const struct objects objects = {&runtime->layout, view};
    uint64_t sys = view_word(view, interpreter + runtime->layout.interpreter_sys);
    g_autoptr(GArray) entries =
        object_list_items(&objects, object_dict_get(&objects, sys, "path"), MAX_PATH_ENTRIES);
    g_autofree char *directory = process_directory(runtime->process);
    g_autofree char *whole = g_canonicalize_filename(file, directory);
    const char *shortest = NULL;

    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *entry = object_text(&objects, g_array_index(entries, uint64_t, i));
        g_autofree char *prefix = entry ? g_canonicalize_filename(entry, directory) : NULL;

        if (!prefix || !g_str_has_prefix(whole, prefix))
            continue;

        const char *rest = whole + (prefix[1] ? strlen(prefix) : 0);
        if (*rest == '/' && (!shortest || rest >= shortest))
            shortest = rest + 1;
    }
    return g_strdup(shortest ? shortest : file);
}
