#include "jit/hook.h"

#include "native/code_map.h"
#include "target/memory.h"

enum {
    MAX_HOOKS = 64,
    NO_EVAL_LOOP = 1,      /* it was looked for in vain */
    FUNCTION_OPENING = 32, /* bytes */
};

struct hooks {
    const struct runtime *runtime;
    struct jit_store *store;
    int32_t offset;
    uint64_t eval_loop; /* up to 3.10 this is the value for "no hook"; 0 until it is needed */
    GHashTable *sites;  /* by address; NULL for one that is no function */
    struct code_map *map;
};

/* For a patch release that the tables do not know. */
static int32_t offset_in_getter(const struct runtime *runtime)
{
    uint64_t getter = binary_exported_symbol(runtime->binary, "_PyInterpreterState_GetEvalFrameFunc");
    uint8_t code[FUNCTION_OPENING];
    int32_t offset =
        memory_read(runtime->process, getter, code, sizeof code) ? arch_first_member(code, sizeof code) : 0;

    return offset > 0 ? offset : NO_FIELD;
}

struct hooks *hooks_new(const struct runtime *runtime, struct jit_store *store)
{
    struct hooks *hooks = g_new0(struct hooks, 1);

    hooks->runtime = runtime;
    hooks->store = store;
    hooks->offset = runtime->layout.interpreter_hook;
    if (!has(hooks->offset) && runtime->state)
        hooks->offset = offset_in_getter(runtime);
    hooks->sites = g_hash_table_new(NULL, NULL);
    return hooks;
}

void hooks_free(struct hooks *hooks)
{
    g_clear_pointer(&hooks->map, code_map_free);
    g_hash_table_unref(hooks->sites);
    g_free(hooks);
}

static struct site *find_site(struct hooks *hooks, uint64_t address)
{
    struct site *site;

    if (!hooks->map)
        hooks->map = code_map_new(hooks->runtime->process, hooks->store->objects,
                                  binary_data(hooks->runtime->binary).start);
    code_map_refresh(hooks->map, 0);
    code_map_find(hooks->map, address, &site);
    /* The middle of a function is no hook, but a sign that the offset is wrong. */
    if (!site || (site->function && site->function != site->address))
        return NULL;
    site_is_named(site);
    if (!g_ptr_array_find(hooks->store->hooks, site, NULL))
        g_ptr_array_add(hooks->store->hooks, site);
    return site;
}

struct site *hooks_read(struct hooks *hooks, struct view *view, uint64_t interpreter)
{
    uint64_t address = has(hooks->offset) ? view_word(view, interpreter + hooks->offset) : 0;
    void *site = NULL;

    if (address && !hooks->eval_loop)
        hooks->eval_loop = runtime_eval_loop(hooks->runtime) ?: NO_EVAL_LOOP;
    if (!address || address == hooks->eval_loop)
        return NULL;
    if (!g_hash_table_lookup_extended(hooks->sites, (void *)address, NULL, &site) &&
        g_hash_table_size(hooks->sites) < MAX_HOOKS) {
        site = find_site(hooks, address);
        g_hash_table_insert(hooks->sites, (void *)address, site);
    }
    return site;
}
