#include "cpython/import_path.h"

#include "cpython/objects.h"

enum {
    MAX_PATH_ENTRIES = 4096
};

void import_path_clear(struct import_path *path)
{
    g_clear_pointer(&path->prefixes, g_ptr_array_unref);
    g_clear_pointer(&path->directory, g_free);
}

static void read_path(struct import_path *path, const struct runtime *runtime, uint64_t interpreter)
{
    g_autoptr(View) view = view_new(runtime->process);
    const struct objects objects = {&runtime->layout, view};
    uint64_t sys = view_word(view, interpreter + runtime->layout.interpreter_sys);
    g_autoptr(GArray) entries =
        object_list_items(&objects, object_dict_get(&objects, sys, "path"), MAX_PATH_ENTRIES);

    import_path_clear(path);
    path->interpreter = interpreter;
    path->directory = process_directory(runtime->process);
    path->prefixes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *entry = object_text(&objects, g_array_index(entries, uint64_t, i));

        if (entry)
            g_ptr_array_add(path->prefixes, g_canonicalize_filename(entry, path->directory));
    }
}

char *import_path_shorten(struct import_path *path, const struct runtime *runtime, uint64_t interpreter,
                          const char *file)
{
    if (!strchr(file, '/') || *file == '<')
        return g_strdup(file);
    if (!path->prefixes || path->interpreter != interpreter)
        read_path(path, runtime, interpreter);

    g_autofree char *whole = g_canonicalize_filename(file, path->directory);
    const char *shortest = NULL;
    for (guint i = 0; i < path->prefixes->len; i++) {
        const char *prefix = path->prefixes->pdata[i];

        if (!g_str_has_prefix(whole, prefix))
            continue;

        const char *rest = whole + (prefix[1] ? strlen(prefix) : 0);
        if (*rest == '/' && (!shortest || rest >= shortest))
            shortest = rest + 1;
    }
    return g_strdup(shortest ? shortest : file);
}
