#include "cpython/thread_names.h"

struct thread_names *thread_names_new(const struct runtime *runtime)
{
    struct thread_names *names = g_new0(struct thread_names, 1);

    names->runtime = runtime;
    names->threads = g_hash_table_new(NULL, NULL);
    return names;
}

void thread_names_free(struct thread_names *names)
{
    g_hash_table_unref(names->threads);
    g_free(names);
}

static uint64_t find_active(const struct objects *objects, uint64_t interpreter)
{
    uint64_t sys = view_word(objects->view, interpreter + objects->layout->interpreter_sys);
    uint64_t threading = object_dict_get(objects, object_dict_get(objects, sys, "modules"), "threading");

    return object_attribute(objects, threading, "_active");
}

void thread_names_load(struct thread_names *names, struct view *view, uint64_t main_interpreter)
{
    const struct objects objects = {&names->runtime->layout, view};

    if (!object_is_dict(&objects, names->active))
        names->active = find_active(&objects, main_interpreter);

    /* An ident is an address, and so small enough to be its own hash. */
    g_autoptr(GArray) entries = object_dict_entries(&objects, names->active, SIZE_MAX);
    g_hash_table_remove_all(names->threads);
    for (guint i = 0; i < entries->len; i++) {
        const struct dict_entry *entry = &g_array_index(entries, struct dict_entry, i);

        g_hash_table_insert(names->threads, (void *)entry->hash, (void *)entry->value);
    }
}

char *thread_names_get(struct thread_names *names, struct view *view, uint64_t pthread)
{
    const struct objects objects = {&names->runtime->layout, view};
    uint64_t thread = (uint64_t)g_hash_table_lookup(names->threads, (void *)pthread);
    uint64_t name = object_attribute(&objects, thread, "_name");

    return object_text(&objects, name ? name : object_attribute(&objects, thread, "_Thread__name"));
}
