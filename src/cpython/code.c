#include "cpython/code.h"

#include "base/word_map.h"
#include "cpython/objects.h"

enum {
    WORD = sizeof(uint64_t),
    CODE_UNIT = 2,
    MAX_CODE = 16 << 20, /* bytes of its names and line table */
    MAX_WITNESS = 1024,  /* bytes of one string */
    MAX_CACHE_BYTES = 32 << 20,
    MAX_UNTENDED_BYTES = 2 * MAX_CACHE_BYTES, /* from there on it takes only small codes */
    SMALL_CODE = 16 << 10,
    MAX_BYTECODE_COPIES = 1 << 16,
    WARY_STACKS = 1000,
    KEEPER_REST = 31,
    /* The strings are proven with the second, and so at a time when the keeper had its version. */
    SIGHTINGS_TO_TRUST = 3,
    STACKS_BEFORE_SEARCH = 16, /* for the counter's symbol, which takes longer than a whole dump */
    NO_EPOCH = 0,
};

struct code_cache {
    const struct runtime *runtime;
    struct view *view;
    struct word_map by_address;
    GPtrArray *retired;  /* replaced in the target, but stacks of this round may point to them */
    GPtrArray *unproven; /* of this batch */
    size_t bytes;
    uint64_t epoch, batch;
    uint32_t next_serial;
    unsigned wary;
    bool may_have_global_counter;
    uint64_t global_counter; /* the address of 3.12's, if its symbol is there */
};

struct range {
    uint64_t address;
    size_t size;
};

static void code_free(struct code *code)
{
    g_free(code->name);
    g_free(code->file);
    g_free((void *)code->lines.bytes);
    g_array_unref(code->witness_ranges);
    g_byte_array_unref(code->witness);
    g_clear_pointer(&code->bytecode_copies, g_array_unref);
    g_free(code);
}

typedef struct code Code;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_free)

static size_t code_bytes(const struct code *code)
{
    enum {
        OVERHEAD = 512
    };

    return OVERHEAD + strlen(code->name) + strlen(code->file) + code->lines.size + code->witness->len;
}

struct code_cache *code_cache_new(const struct runtime *runtime)
{
    struct code_cache *cache = g_new0(struct code_cache, 1);

    cache->runtime = runtime;
    cache->next_serial = runtime->position * (UINT32_MAX / MAX_RUNTIMES);
    cache->view = view_new(runtime->process);
    word_map_init(&cache->by_address, (GDestroyNotify)code_free);
    cache->retired = g_ptr_array_new_with_free_func((GDestroyNotify)code_free);
    cache->unproven = g_ptr_array_new();
    cache->may_have_global_counter =
        has(runtime->layout.code_version) && !has(runtime->layout.function_cache);
    return cache;
}

void code_cache_free(struct code_cache *cache)
{
    g_ptr_array_unref(cache->unproven);
    g_ptr_array_unref(cache->retired);
    word_map_destroy(&cache->by_address);
    view_free(cache->view);
    g_free(cache);
}

void code_cache_tend(struct code_cache *cache)
{
    if (cache->may_have_global_counter && cache->batch >= STACKS_BEFORE_SEARCH) {
        cache->global_counter = binary_symbol(cache->runtime->binary, "_Py_next_func_version");
        cache->may_have_global_counter = false;
    }
    if (cache->retired->len)
        g_ptr_array_set_size(cache->retired, 0);
    if (cache->bytes > MAX_CACHE_BYTES) {
        word_map_remove_all(&cache->by_address);
        cache->bytes = 0;
    }
}

/* No address changes hands without a code object being freed and another being made. */
static uint64_t read_epoch(const struct code_cache *cache, struct view *view,
                           const struct interpreter *interpreter)
{
    const struct layout *layout = &cache->runtime->layout;
    uint64_t counter = 0;

    if (cache->global_counter)
        counter = view_uint(view, cache->global_counter, sizeof(uint32_t));
    else if (has(layout->interpreter_codes_freed))
        counter = view_word(view, interpreter->address + layout->interpreter_codes_freed) + 1;
    else if (has(layout->function_cache) && has(layout->interpreter_next_version))
        counter = view_uint(view, interpreter->address + layout->interpreter_next_version, sizeof(uint32_t));
    return counter ? hash_mix(hash_mix(0, interpreter->id), counter) : NO_EPOCH;
}

void code_cache_begin(struct code_cache *cache, struct view *view, const struct interpreter *interpreter)
{
    cache->epoch = read_epoch(cache, view, interpreter);
    cache->batch++;
    view_clear(cache->view);
}

static void add_witness(struct code *code, struct view *view, uint64_t address, size_t size)
{
    guint length = code->witness->len;

    g_array_append_val(code->witness_ranges, ((struct range){address, size}));
    g_byte_array_set_size(code->witness, length + size);
    view_read(view, address, code->witness->data + length, size);
}

/* With no version to go by, only content tells: the strings are freed and made again with their code, and
 * come back at the same addresses too. */
static void choose_witnesses(struct code *code, const struct objects *objects)
{
    const struct layout *layout = objects->layout;
    const int32_t strings[] = {layout->code_name, layout->code_file, layout->code_lines};
    struct view *view = objects->view;
    struct contents contents;

    add_witness(code, view, code->address + layout->object_type, WORD);
    if (has(layout->code_version) && view_int(view, code->address + layout->code_version)) {
        add_witness(code, view, code->address + layout->code_version, sizeof(uint32_t));
        return;
    }
    add_witness(code, view, code->address + layout->code_first_line, sizeof(int32_t));
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        uint64_t string = view_word(view, code->address + strings[i]);

        add_witness(code, view, code->address + strings[i], WORD);
        add_witness(code, view, string + layout->object_length, WORD);
        if (object_contents(objects, string, &contents) && contents.size)
            add_witness(code, view, contents.address, MIN(contents.size, MAX_WITNESS));
    }
}

static bool load_lines(struct code *code, const struct objects *objects, size_t limit)
{
    const struct layout *layout = objects->layout;
    struct contents table;

    if (!object_contents(objects, view_word(objects->view, code->address + layout->code_lines), &table) ||
        table.size > limit || table.size + strlen(code->name) + strlen(code->file) > limit)
        return false;

    void *bytes = g_malloc(table.size);
    code->lines = (struct line_table){line_format_of(layout),
                                      view_int(objects->view, code->address + layout->code_first_line), bytes,
                                      table.size};
    return view_read(objects->view, table.address, bytes, table.size);
}

static struct code *load(const struct runtime *runtime, struct view *view, uint64_t address, size_t limit)
{
    const struct layout *layout = &runtime->layout;
    const struct objects objects = {layout, view};

    if (view_word(view, address + layout->object_type) != runtime->code_type)
        return NULL;

    g_autoptr(Code) code = g_new0(struct code, 1);
    code->address = address;
    code->runtime = runtime;
    code->witness_ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    code->witness = g_byte_array_new();
    code->name = object_text(&objects, view_word(view, address + layout->code_name));
    code->file = object_text(&objects, view_word(view, address + layout->code_file));
    if (!code->name || !code->file || !load_lines(code, &objects, limit))
        return NULL;
    if (has(layout->code_first_traceable)) {
        code->bytecode_size = view_word(view, address + layout->object_length) * CODE_UNIT;
        code->first_traceable =
            (int)((unsigned)view_int(view, address + layout->code_first_traceable) * CODE_UNIT);
    }
    choose_witnesses(code, &objects);
    return view->failed ? NULL : g_steal_pointer(&code);
}

void code_cache_prefetch(const struct code_cache *cache, uint64_t address)
{
    const struct code *likely = (const struct code *)word_map_slot(&cache->by_address, address)->value;

    if (likely) {
        __builtin_prefetch(&likely->address);
        __builtin_prefetch(&likely->lines.format);
    }
}

struct code *code_cache_get(struct code_cache *cache, uint64_t address, uint64_t function)
{
    struct code *code = (struct code *)word_map_get(&cache->by_address, address);

    if (!code) {
        code = load(cache->runtime, cache->view, address,
                    cache->bytes > MAX_UNTENDED_BYTES ? SMALL_CODE : MAX_CODE);
        if (!code)
            return NULL;
        code->serial = cache->next_serial++;
        code->epoch = cache->epoch;
        code->last_batch = cache->batch;
        cache->bytes += code_bytes(code);
        word_map_insert(&cache->by_address, address, (uint64_t)code);
    } else if ((cache->epoch == NO_EPOCH || code->epoch != cache->epoch) &&
               code->last_batch != cache->batch) {
        /* Sound even though it is not proven yet: if the proof fails, the code goes. */
        code->epoch = cache->epoch;
        code->last_batch = cache->batch;
        if (!code->keeper.version && cache->runtime->function_type)
            code->keeper.function = function;
        g_ptr_array_add(cache->unproven, code);
    }
    return code;
}

uint32_t code_cache_loads(const struct code_cache *cache)
{
    return cache->next_serial;
}

static bool witnesses_agree(const struct code *code, struct view *view)
{
    const uint8_t *expected = code->witness->data;
    uint8_t found[MAX_WITNESS];

    for (guint i = 0; i < code->witness_ranges->len; i++) {
        struct range range = g_array_index(code->witness_ranges, struct range, i);

        if (!view_read(view, range.address, found, range.size) || memcmp(found, expected, range.size) != 0)
            return false;
        expected += range.size;
    }
    return true;
}

static void want_proof(const struct code *code, const struct layout *layout, struct view *view)
{
    const struct keeper *keeper = &code->keeper;

    if (keeper->function && !keeper->rest)
        view_want(view, keeper->function, layout->function_version + sizeof keeper->version);
    for (guint i = 0; keeper->sightings + 1 < SIGHTINGS_TO_TRUST && i < code->witness_ranges->len; i++) {
        struct range range = g_array_index(code->witness_ranges, struct range, i);

        view_want(view, range.address, range.size);
    }
}

static bool keeper_vouches(struct code *code, const struct runtime *runtime, struct view *view)
{
    const struct layout *layout = &runtime->layout;
    struct keeper *keeper = &code->keeper;
    uint32_t version = 0;

    if (!keeper->function || keeper->rest) {
        keeper->rest -= keeper->rest > 0;
        return false;
    }
    if (view_word(view, keeper->function + layout->object_type) == runtime->function_type &&
        view_word(view, keeper->function + layout->function_code) == code->address)
        version = view_int(view, keeper->function + layout->function_version);
    if (!version)
        *keeper = (struct keeper){.rest = KEEPER_REST};
    else if (version != keeper->version)
        *keeper = (struct keeper){keeper->function, version, .sightings = 1};
    else if (keeper->sightings < SIGHTINGS_TO_TRUST)
        keeper->sightings++;
    return keeper->sightings == SIGHTINGS_TO_TRUST;
}

static void retire(struct code_cache *cache, struct code *code)
{
    if (word_map_get(&cache->by_address, code->address) != (uint64_t)code)
        return;
    word_map_steal(&cache->by_address, code->address);
    cache->bytes -= code_bytes(code);
    g_ptr_array_add(cache->retired, code);
}

bool code_cache_confirm(struct code_cache *cache)
{
    struct code **codes = (struct code **)cache->unproven->pdata;
    guint count = cache->unproven->len;
    bool all_agree = true;

    cache->wary -= cache->wary > 0;
    if (!count)
        return true;
    view_clear(cache->view);
    for (guint i = 0; i < count; i++)
        want_proof(codes[i], &cache->runtime->layout, cache->view);
    view_fetch(cache->view);
    for (guint i = 0; i < count; i++)
        if (!keeper_vouches(codes[i], cache->runtime, cache->view) &&
            !witnesses_agree(codes[i], cache->view)) {
            retire(cache, codes[i]);
            cache->wary = WARY_STACKS;
            all_agree = false;
        }
    view_clear(cache->view);
    g_ptr_array_set_size(cache->unproven, 0);
    return all_agree;
}

bool code_cache_is_wary(const struct code_cache *cache)
{
    return cache->wary > 0;
}

uint64_t code_bytecode(struct code_cache *cache, struct code *code, uint32_t copy, uint64_t instruction)
{
    const struct layout *layout = &cache->runtime->layout;

    if (!copy || copy >= MAX_BYTECODE_COPIES)
        return code->address + layout->code_size;
    if (!code->bytecode_copies)
        code->bytecode_copies = g_array_new(FALSE, TRUE, WORD);
    if (copy >= code->bytecode_copies->len)
        g_array_set_size(code->bytecode_copies, copy + 1);

    uint64_t *start = &g_array_index(code->bytecode_copies, uint64_t, copy);
    if (instruction - *start >= code->bytecode_size) {
        /* An array of pointers, after its length. */
        uint64_t copies = view_word(cache->view, code->address + layout->code_bytecode_copies);

        *start = view_word(cache->view, copies + WORD + copy * WORD);
    }
    return *start;
}
