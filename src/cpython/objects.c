#include "cpython/objects.h"

#include "base/text.h"
#include "target/memory.h"

/* tp_flags */
enum {
    TYPE_INLINE_VALUES = 1 << 2,
    TYPE_MANAGED_DICT = 1 << 4,
    TYPE_LIST = 1 << 25,
    TYPE_BYTES = 1 << 27,
    TYPE_STR = 1 << 28,
    TYPE_DICT = 1 << 29,
};

enum {
    WORD = sizeof(uint64_t),
    MAX_DICT_ENTRIES = 1 << 17,
    KEY_BATCH = 64,
    MAX_KEY_HEAD = 64,
    SHORTEST_HASHED = 7, /* a build may hash shorter strings in another way */
    MAX_PROBES = 256,
    PERTURB_SHIFT = 5,
    /* The bits of a str's state, from its kind on. */
    STR_KIND = 7,
    STR_COMPACT = 8,
    STR_ASCII = 16,
    /* UTF-16 */
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATES = 0x400, /* of each sort */
    FIRST_PAIRED = 0x10000,
    /* Up to 3.10 no header has the keys of a dict: these count from its reference count. */
    OLD_KEYS_SLOTS = 1 * WORD,
    OLD_KEYS_ENTRY_COUNT = 4 * WORD,
    OLD_KEYS_INDICES = 5 * WORD,
};

static uint64_t type_of(const struct objects *objects, uint64_t object)
{
    return object ? view_word(objects->view, object + objects->layout->object_type) : 0;
}

static uint64_t flags_of(const struct objects *objects, uint64_t object)
{
    uint64_t type = type_of(objects, object);

    return type ? view_word(objects->view, type + objects->layout->type_flags) : 0;
}

static bool str_contents(const struct objects *objects, uint64_t str, struct contents *contents)
{
    const struct layout *layout = objects->layout;
    unsigned state = layout->unicode_is_utf16 ? 2 : 4; /* in Python 2, the same for every string */

    if (has(layout->str_kind_bit))
        state = view_uint(objects->view, str + layout->str_kind_bit / 8, 1) >> layout->str_kind_bit % 8;
    if (state & STR_COMPACT)
        contents->address = str + (state & STR_ASCII ? layout->str_ascii_data : layout->str_compact_data);
    else
        contents->address = view_word(objects->view, str + layout->str_data_pointer);
    contents->width = state & STR_KIND;
    contents->size =
        MIN(view_word(objects->view, str + layout->str_length), MAX_STRING_LENGTH) * contents->width;
    return contents->width == 1 || contents->width == 2 || contents->width == 4;
}

bool object_contents(const struct objects *objects, uint64_t object, struct contents *contents)
{
    uint64_t flags = flags_of(objects, object);

    if (flags & TYPE_STR)
        return str_contents(objects, object, contents);
    if (!(flags & TYPE_BYTES))
        return false;
    *contents = (struct contents){.address = object + objects->layout->bytes_data,
                                  .size = view_word(objects->view, object + objects->layout->object_length)};
    return true;
}

gunichar object_take_character(const struct objects *objects, struct cursor *characters, size_t width)
{
    gunichar first = cursor_uint(characters, width);

    if (!objects->layout->unicode_is_utf16 || first - HIGH_SURROGATE >= SURROGATES)
        return first;

    struct cursor rest = *characters;
    gunichar low = cursor_uint(&rest, width) - LOW_SURROGATE;
    if (low >= SURROGATES)
        return first;
    *characters = rest;
    return FIRST_PAIRED + (first - HIGH_SURROGATE) * SURROGATES + low;
}

static char *decode(const struct objects *objects, struct cursor characters, size_t width)
{
    GString *text = g_string_sized_new(cursor_left(&characters) / width);

    while (cursor_left(&characters)) {
        gunichar character = object_take_character(objects, &characters, width);

        if (character && character < 0x80)
            g_string_append_c(text, (char)character);
        else if (character && g_unichar_validate(character))
            g_string_append_unichar(text, character);
        else
            text_append_escape(text, character);
    }
    return g_string_free(text, FALSE);
}

char *object_text(const struct objects *objects, uint64_t object)
{
    struct contents contents;

    if (!object_contents(objects, object, &contents))
        return NULL;

    size_t size = contents.width ? contents.size : MIN(contents.size, MAX_STRING_LENGTH);
    g_autofree char *bytes = g_malloc(size + 1);
    if (!view_read(objects->view, contents.address, bytes, size))
        return NULL;
    return contents.width ? decode(objects, cursor_over(bytes, size), contents.width)
                          : g_utf8_make_valid(bytes, (gssize)size);
}

bool object_is_dict(const struct objects *objects, uint64_t object)
{
    return flags_of(objects, object) & TYPE_DICT;
}

GArray *object_list_items(const struct objects *objects, uint64_t list, size_t limit)
{
    GArray *items = g_array_new(FALSE, FALSE, WORD);

    if (!(flags_of(objects, list) & TYPE_LIST))
        return items;

    uint64_t length = view_word(objects->view, list + objects->layout->object_length);
    g_array_set_size(items, MIN(length, limit));
    if (!view_read(objects->view, view_word(objects->view, list + objects->layout->list_items), items->data,
                   items->len * WORD))
        g_array_set_size(items, 0);
    return items;
}

/* The entries of a dict or of a class's shared keys, in the target. */
struct table {
    uint64_t entries, count;
    bool has_hashes;
    uint64_t values; /* if they are kept apart from the keys */
    uint64_t index;  /* from 3.11: the hash table, which ends where the entries start */
};

static struct table table_of_keys(const struct objects *objects, uint64_t keys, uint64_t values)
{
    const struct layout *layout = objects->layout;
    struct view *view = objects->view;

    if (!has(layout->keys_kind)) {
        uint64_t slots = view_word(view, keys + OLD_KEYS_SLOTS);
        uint64_t index_size = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;

        return (struct table){keys + OLD_KEYS_INDICES + slots * index_size,
                              view_word(view, keys + OLD_KEYS_ENTRY_COUNT), true, values, 0};
    }
    return (struct table){
        keys + layout->keys_indices +
            (UINT64_C(1) << view_uint(view, keys + layout->keys_log2_index_bytes, 1) % 64),
        view_word(view, keys + layout->keys_entry_count),
        view_uint(view, keys + layout->keys_kind, 1) == 0,
        values ? values + layout->values_items : 0,
        keys + layout->keys_indices,
    };
}

static struct table table_of_dict(const struct objects *objects, uint64_t dict)
{
    const struct layout *layout = objects->layout;
    struct view *view = objects->view;

    if (!object_is_dict(objects, dict))
        return (struct table){0};
    if (has(layout->dict_table))
        return (struct table){view_word(view, dict + layout->dict_table),
                              view_word(view, dict + layout->dict_mask) + 1, true, 0, 0};
    return table_of_keys(objects, view_word(view, dict + layout->dict_keys),
                         view_word(view, dict + layout->dict_values));
}

/* False past the end. The value of an unused entry is 0. */
static bool table_entry(struct view *view, const struct table *table, uint64_t index,
                        struct dict_entry *entry)
{
    uint64_t key_at = table->entries + (table->has_hashes ? index * 3 + 1 : index * 2) * WORD;

    if (index >= MIN(table->count, MAX_DICT_ENTRIES) || !view_read(view, key_at, &entry->key, WORD))
        return false;
    entry->hash = table->has_hashes ? view_word(view, key_at - WORD) : 0;
    entry->value = view_word(view, table->values ? table->values + index * WORD : key_at + WORD);
    return true;
}

static GArray *table_entries(const struct objects *objects, struct table table, size_t limit)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct dict_entry));
    struct dict_entry entry;

    for (uint64_t i = 0; entries->len < limit && table_entry(objects->view, &table, i, &entry); i++)
        if (entry.value)
            g_array_append_val(entries, entry);
    return entries;
}

GArray *object_dict_entries(const struct objects *objects, uint64_t dict, size_t limit)
{
    return table_entries(objects, table_of_dict(objects, dict), limit);
}

bool object_text_equals(const struct objects *objects, uint64_t object, const char *ascii)
{
    struct contents contents;

    if (!object_contents(objects, object, &contents) || contents.size != strlen(ascii))
        return false;

    for (size_t i = 0; i < contents.size; i++)
        if (view_uint(objects->view, contents.address + i, 1) != (uint8_t)ascii[i])
            return false;
    return true;
}

/* The keys of a large table lie all over the heap. Their lengths and first characters, fetched in one call,
 * rule out most. A name is a compact ASCII str, or in Python 2 bytes. */
static uint64_t find_among(const struct objects *objects, const struct dict_entry *entries, size_t count,
                           const char *key)
{
    const struct layout *layout = objects->layout;
    size_t text_at =
        (has(layout->str_ascii_data) ? layout->str_ascii_data : layout->bytes_data) - layout->object_length;
    uint64_t length = strlen(key), compared = MIN(length, WORD);
    struct memory_range ranges[KEY_BATCH];
    char heads[KEY_BATCH][MAX_KEY_HEAD];

    for (size_t i = 0; i < count; i++)
        ranges[i] =
            (struct memory_range){entries[i].key + layout->object_length, heads[i], text_at + compared};

    size_t known = count == KEY_BATCH && text_at <= MAX_KEY_HEAD - WORD
                       ? memory_read_ranges(view_process(objects->view), ranges, count)
                       : 0;
    for (size_t i = 0; i < count; i++)
        if ((i >= known ||
             (!memcmp(heads[i], &length, WORD) && !memcmp(heads[i] + text_at, key, compared))) &&
            object_text_equals(objects, entries[i].key, key))
            return entries[i].value;
    return 0;
}

/* As the interpreter does. Each slot of the index has the number of an entry, -1 if it is empty or -2 if it
 * was emptied, in as few bytes as the number of slots allows. */
static uint64_t find_by_hash(const struct objects *objects, const struct table *table, const char *key)
{
    uint64_t bytes = table->entries - table->index, width = bytes < 1 << 8 ? 1 : bytes <= 1 << 16 ? 2 : 4;
    uint64_t empty = (UINT64_C(1) << 8 * width) - 1;
    uint64_t perturb = text_hash(&objects->layout->hash_secret, key), slot = perturb;
    struct dict_entry entry;

    for (int i = 0; i < MAX_PROBES; i++) {
        uint64_t number = view_uint(objects->view, table->index + slot % (bytes / width) * width, width);

        if (number == empty)
            break;
        if (table_entry(objects->view, table, number, &entry) && object_text_equals(objects, entry.key, key))
            return entry.value;
        perturb >>= PERTURB_SHIFT;
        slot = 5 * slot + perturb + 1;
    }
    return 0;
}

static uint64_t table_get(const struct objects *objects, struct table table, const char *key)
{
    struct dict_entry entries[KEY_BATCH];
    uint64_t next = 0, value = 0;

    if (objects->layout->hash_secret.is_proven && table.index && strlen(key) >= SHORTEST_HASHED)
        return find_by_hash(objects, &table, key);
    for (size_t count = KEY_BATCH; !value && count == KEY_BATCH;) {
        for (count = 0; count < KEY_BATCH && table_entry(objects->view, &table, next, &entries[count]);
             next++)
            count += entries[count].value != 0;
        value = find_among(objects, entries, count, key);
    }
    return value;
}

bool object_proves_secret(const struct objects *objects, uint64_t dict, const struct hash_secret *secret)
{
    g_autoptr(GArray) entries = object_dict_entries(objects, dict, 2);
    uint64_t key = entries->len == 2 ? g_array_index(entries, struct dict_entry, 1).key : 0;

    /* A str keeps its hash after its length. */
    return key &&
           view_word(objects->view, key + objects->layout->str_length + WORD) == text_hash(secret, "__doc__");
}

uint64_t object_dict_get(const struct objects *objects, uint64_t dict, const char *key)
{
    return table_get(objects, table_of_dict(objects, dict), key);
}

/* From 3.11 the interpreter keeps an instance's dict in a word before it, or only its values. */
static struct table table_of_managed(const struct objects *objects, uint64_t instance, uint64_t type)
{
    const struct layout *layout = objects->layout;
    struct view *view = objects->view;
    uint64_t dict = view_word(view, instance - (layout_is_free_threaded(layout) ? 1 : 3) * WORD);
    uint64_t values = 0;

    if (has(layout->dict_or_values_size))
        values = dict & 1 ? dict + 1 : 0;
    else if (!dict && !has(layout->values_valid))
        values = view_word(view, instance - 4 * WORD);
    else if (!dict && flags_of(objects, instance) & TYPE_INLINE_VALUES)
        values = instance + view_word(view, type + layout->type_basic_size);
    if (!values)
        return table_of_dict(objects, dict);
    /* After `del instance.__dict__` they may still point to what has been freed. */
    if (has(layout->values_valid) && !view_uint(view, values + layout->values_valid, 1))
        return (struct table){0};
    return table_of_keys(objects, view_word(view, type + layout->type_shared_keys), values);
}

static struct table table_of_instance(const struct objects *objects, uint64_t instance)
{
    uint64_t type = type_of(objects, instance);

    if (!type)
        return (struct table){0};
    if (has(objects->layout->keys_kind) && flags_of(objects, instance) & TYPE_MANAGED_DICT)
        return table_of_managed(objects, instance, type);

    int64_t offset = (int64_t)view_word(objects->view, type + objects->layout->type_dict_offset);
    return table_of_dict(objects, offset > 0 ? view_word(objects->view, instance + offset) : 0);
}

GArray *object_attributes(const struct objects *objects, uint64_t instance, size_t limit)
{
    return table_entries(objects, table_of_instance(objects, instance), limit);
}

uint64_t object_attribute(const struct objects *objects, uint64_t instance, const char *name)
{
    return table_get(objects, table_of_instance(objects, instance), name);
}
