#include "native/object_state.h"

#include "base/scheduling.h"
#include "native/background.h"
#include "native/plumbing.h"

enum {
    THREADS = 3
};

static void load_names(struct object *object)
{
    struct object_state *state = object->state;
    struct elf_files files = {.main = g_steal_pointer(&state->elf_to_name)};
    struct debug_search search = {
        .target = state->root ? state->root->confined : NULL,
        .own = state->objects->own_root,
        .debuginfod = state->objects->options.debuginfod,
    };

    if (files.main)
        debug_file_find(&files, object->path, &search);
    g_clear_pointer(&state->root, shared_root_release);
    g_atomic_pointer_set(&state->names, names_of_files(files, object->name));
    state->offset_names = g_string_chunk_new(256);
}

/* By the start of its function where that is known, so that one function is one frame. */
static const char *offset_name(const struct site *site)
{
    const char *name = site->object->name;
    g_autofree char *text =
        g_strdup_printf("[%s+0x%" G_GINT64_MODIFIER "x]", g_str_equal(name, "[vdso]") ? "vdso" : name,
                        site->function ? site->function : site->address);

    return g_string_chunk_insert_const(site->object->state->offset_names, text);
}

/* A symbol that states no size, as in some assembler, reaches as far as its entry in the unwind table. */
static const char *symbol_name(struct names *names, struct site *site)
{
    struct symbol symbol;

    if (!names_find_symbol(names, site->address, &symbol) &&
        !(site->function && names_find_symbol(names, site->function, &symbol) &&
          symbol.end == site->function + 1))
        return NULL;
    return names_demangle(names, symbol.name);
}

static void drop_inlined_plumbing(GArray *places)
{
    for (guint i = 1; i < places->len; i++) {
        const char *name = g_array_index(places, struct place, i).name;

        if (name && plumbing_has(name))
            g_array_set_size(places, i);
    }
}

static void name_site(struct site *site)
{
    struct object_state *state = site->object->state;
    GArray *places = g_array_new(FALSE, TRUE, sizeof(struct place));
    const char *name = site->row.signal ? "<signal handler called>" : symbol_name(state->names, site);
    bool hides = site->object->is_interpreter && !state->objects->options.show_plumbing;

    /* Plumbing needs no lines, and so most stacks need none of the interpreter's DWARF. */
    site->is_plumbing = hides && name && plumbing_has(name);
    if (site->is_plumbing || site->row.signal || g_atomic_int_get(&state->objects->options.symbols_only))
        g_array_set_size(places, 1);
    else
        names_describe(state->names, site->address, places);
    if (hides)
        drop_inlined_plumbing(places);
    site->place_count = places->len;
    site->places = (void *)g_array_free(places, FALSE);
    site->has_symbol = name || site->places->name;
    site->is_plumbing |= hides && !site->has_symbol;
    if (name || !site->has_symbol)
        site->places->name = name ? name : offset_name(site);
    g_atomic_int_set(&site->named, true);
}

static struct site *next_wanted(struct object_state *state)
{
    struct objects *objects = state->objects;

    g_mutex_lock(&objects->lock);
    struct site *site = g_atomic_int_get(&objects->closing) ? NULL : g_queue_pop_head(&state->wanted);
    if (!site) {
        state->busy = false;
        objects->busy_objects--;
        g_cond_signal(&objects->went_idle);
    }
    g_mutex_unlock(&objects->lock);
    return site;
}

static void serve(void *data, G_GNUC_UNUSED void *unused)
{
    struct object *object = data;

    scheduling_give_way();
    for (struct site *site; (site = next_wanted(object->state));) {
        if (!object->state->names)
            load_names(object);
        name_site(site);
    }
}

static void ask(struct site *site)
{
    struct object_state *state = site->object->state;
    struct objects *objects = state->objects;

    if (!objects->pool)
        objects->pool = background_pool(serve, NULL, THREADS);
    site->asked = true;
    g_mutex_lock(&objects->lock);
    g_queue_push_tail(&state->wanted, site);
    bool was_idle = !state->busy;
    state->busy = true;
    objects->busy_objects += was_idle;
    g_mutex_unlock(&objects->lock);
    if (was_idle)
        g_thread_pool_push(objects->pool, site->object, NULL);
}

bool site_is_named(struct site *site)
{
    if (!site->asked)
        ask(site);
    return g_atomic_int_get(&site->named);
}

bool site_find_symbol(struct site *site, struct symbol *symbol)
{
    struct names *names = g_atomic_pointer_get(&site->object->state->names);

    if (!names || !names_find_symbol(names, site->address, symbol))
        *symbol = (struct symbol){0};
    if (!names && !site->asked)
        ask(site);
    return names;
}

bool site_is_hidden(const struct site *site, bool is_leaf)
{
    return site->is_plumbing && (site->has_symbol || !is_leaf);
}

void objects_wait(struct objects *objects)
{
    g_mutex_lock(&objects->lock);
    while (objects->busy_objects)
        g_cond_wait(&objects->went_idle, &objects->lock);
    g_mutex_unlock(&objects->lock);
}
