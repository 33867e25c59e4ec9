#include "jit/store.h"

#include "base/hash.h"

enum {
    MAX_LATE_NAMES = 1 << 18,
    MAX_NOTES = 16,
};

const struct jit_code jit_unknown_code = {.role = JIT_UNKNOWN};

static guint hash_code(const void *key)
{
    const struct jit_code *code = key;
    uint64_t hash = hash_mix(code->role, code->trace_root);

    for (size_t i = 0; i < code->place_count; i++)
        hash = hash_mix(hash_mix(hash, code->places[i].name ? g_str_hash(code->places[i].name) : 0),
                        code->places[i].line);
    return hash >> 32;
}

static bool same_place(const struct place *a, const struct place *b)
{
    return a->line == b->line && a->first_line == b->first_line && !g_strcmp0(a->name, b->name) &&
           !g_strcmp0(a->path, b->path);
}

static gboolean same_code(const void *left, const void *right)
{
    const struct jit_code *a = left, *b = right;
    bool same = a->role == b->role && a->inlining_unknown == b->inlining_unknown && a->jit == b->jit &&
                a->trace_root == b->trace_root && a->place_count == b->place_count;

    for (size_t i = 0; same && i < a->place_count; i++)
        same = same_place(&a->places[i], &b->places[i]);
    return same;
}

static void free_code(void *code)
{
    g_free((void *)((struct jit_code *)code)->places);
    g_free(code);
}

struct jit_store *jit_store_new(const struct jit_options *options, struct objects *objects)
{
    struct jit_store *store = g_new0(struct jit_store, 1);

    store->options = options;
    store->objects = objects;
    store->jits = g_ptr_array_new();
    store->hooks = g_ptr_array_new();
    store->complaints = g_ptr_array_new();
    store->strings = g_string_chunk_new(4096);
    store->codes = g_hash_table_new_full(hash_code, same_code, free_code, NULL);
    store->late_names = g_ptr_array_new_with_free_func(g_free);
    return store;
}

void jit_store_free(struct jit_store *store)
{
    g_ptr_array_unref(store->late_names);
    g_hash_table_unref(store->codes);
    g_string_chunk_free(store->strings);
    g_ptr_array_unref(store->complaints);
    g_ptr_array_unref(store->hooks);
    g_ptr_array_unref(store->jits);
    g_free(store);
}

static const char *keep(struct jit_store *store, const char *text)
{
    return text ? g_string_chunk_insert_const(store->strings, text) : NULL;
}

void jit_store_note(struct jit_store *store, GPtrArray *list, const char *text)
{
    if (text && list->len < MAX_NOTES && !g_ptr_array_find_with_equal_func(list, text, g_str_equal, NULL))
        g_ptr_array_add(list, (char *)keep(store, text));
}

const struct jit_code *jit_store_intern(struct jit_store *store, const struct jit_code *code)
{
    struct jit_code *kept = g_hash_table_lookup(store->codes, code);

    if (kept)
        return kept;

    struct place *places = g_memdup2(code->places, code->place_count * sizeof *places);
    for (size_t i = 0; i < code->place_count; i++) {
        places[i].name = keep(store, places[i].name);
        places[i].path = keep(store, places[i].path);
    }
    kept = g_memdup2(code, sizeof *code);
    kept->places = places;
    g_hash_table_add(store->codes, kept);
    if (code->role != JIT_TRAMPOLINE)
        jit_store_note(store, store->jits, code->jit);
    store->approximate_lines |= code->role == JIT_TRACE || code->role == JIT_METHOD;
    return kept;
}

const char *jit_store_named_perf_map(struct jit_store *store, int pid)
{
    store->perf_map_owner = store->perf_map_owner ?: pid;
    return pid == store->perf_map_owner ? store->options->perf_map : NULL;
}

struct late_name *jit_store_new_late_name(struct jit_store *store)
{
    if (store->late_names->len == MAX_LATE_NAMES)
        return NULL;

    struct late_name *name = g_new0(struct late_name, 1);
    name->code = &jit_unknown_code;
    g_ptr_array_add(store->late_names, name);
    return name;
}

char *jit_store_list_jits(const struct jit_store *store)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < store->jits->len; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)store->jits->pdata[i]);
    return g_string_free(list, FALSE);
}

char *jit_store_list_hooks(const struct jit_store *store)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < store->hooks->len; i++) {
        struct site *site = store->hooks->pdata[i];

        if (site_is_named(site))
            g_string_append_printf(list, "%s%s (%s)", list->len ? ", " : "", site->places->name,
                                   site->object->name);
    }
    return g_string_free(list, FALSE);
}
