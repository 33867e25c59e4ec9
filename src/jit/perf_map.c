/* /tmp/perf-PID.map: lines of "START SIZE name". */
#include <string.h>

#include "base/text_file.h"
#include "jit/announced.h"
#include "jit/followed_file.h"
#include "jit/inline_chain.h"
#include "jit/source.h"

enum {
    MAX_ENTRIES = 1 << 23
};

struct perf_map {
    struct jit_store *store;
    struct followed_file *file;
    struct announced *ranges; /* each with its name */
    GStringChunk *names;
    GHashTable *inlined; /* from a function's name, by its address, to the narrower announcements within it */
    size_t entries;
    bool has_trampolines, has_jit_code;
    bool in_long_line;
};

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* The text ends in a newline. Returns what follows the number and its blanks, or NULL. */
static const char *parse_hex(const char *text, uint64_t *value)
{
    const char *digits = text + (text[0] == '0' && g_ascii_tolower(text[1]) == 'x' ? 2 : 0);

    *value = 0;
    for (text = digits; g_ascii_isxdigit(*text) && !(*value >> 60); text++)
        *value = *value << 4 | (*text <= '9' ? *text - '0' : (*text | ' ') - 'a' + 10);
    return text > digits && skip_blanks(text) > text ? skip_blanks(text) : NULL;
}

struct within {
    const struct perf_map *map;
    struct announcement inner;
    size_t root_length;
};

static bool is_enclosing_function(const struct announcement *outer, const void *data)
{
    const struct within *within = data;
    const char *name = outer->what;
    const char *inner = within->inner.what;

    if (within->inner.start + within->inner.size > outer->start + outer->size ||
        strncmp(name, inner, within->root_length) != 0 || name[within->root_length])
        return false;
    /* The bare name again is a safepoint with nothing inlined, where the function has others. */
    return inner[within->root_length] ||
           (within->inner.start > outer->start && g_hash_table_contains(within->map->inlined, name));
}

static const struct announcement *enclosing_function(const struct perf_map *map, struct announcement inner)
{
    struct within within = {map, inner, inline_chain_link(inner.what)};

    if (!((char *)inner.what)[within.root_length] && !g_hash_table_size(map->inlined))
        return NULL;
    return announced_find_such(map->ranges, inner.start, is_enclosing_function, &within);
}

static void add_entry(struct perf_map *map, struct announcement entry)
{
    const struct announcement *function = enclosing_function(map, entry);

    if (function) {
        GArray *inlined = g_hash_table_lookup(map->inlined, function->what);

        if (!inlined) {
            inlined = g_array_new(FALSE, FALSE, sizeof entry);
            g_hash_table_insert(map->inlined, function->what, inlined);
        }
        g_array_append_val(inlined, entry);
    }
    if (g_str_has_prefix(entry.what, TRAMPOLINE_PREFIX))
        map->has_trampolines = true;
    else
        map->has_jit_code = true;
    announced_add(map->ranges, entry.start, entry.size, entry.what);
}

static void parse_line(struct perf_map *map, const char *line, const char *end)
{
    struct announcement entry = {0};

    line += text_file_mark(line);

    const char *rest = parse_hex(skip_blanks(line), &entry.start);
    const char *name = rest ? parse_hex(rest, &entry.size) : NULL;
    while (name && end > name && g_ascii_isspace(end[-1]))
        end--;
    if (!name || end <= name || !*name)
        return;
    if (map->entries++ == MAX_ENTRIES)
        followed_file_complain(map->file, "is read only in part", "it has over 8,388,608 entries");
    if (map->entries <= MAX_ENTRIES) {
        entry.what = g_string_chunk_insert_len(map->names, name, end - name);
        add_entry(map, entry);
    }
}

static size_t consume(void *self, const uint8_t *bytes, size_t size)
{
    struct perf_map *map = self;
    const char *text = (const char *)bytes, *line = text;

    for (const char *end; (end = memchr(line, '\n', text + size - line)); line = end + 1) {
        if (!map->in_long_line)
            parse_line(map, line, end);
        map->in_long_line = false;
    }
    if (line > text || size < FOLLOWED_CHUNK)
        return line - text;
    map->in_long_line = true;
    return size;
}

static void restart(void *self)
{
    struct perf_map *map = self;

    announced_free(map->ranges);
    map->ranges = announced_new();
    g_hash_table_remove_all(map->inlined);
    g_string_chunk_clear(map->names);
    map->entries = 0;
    map->in_long_line = false;
}

static void *open_map(const struct runtime *runtime, struct jit_store *store)
{
    struct perf_map *map = g_new0(struct perf_map, 1);
    struct file_reader reader = {consume, restart, map, store};
    const char *named = jit_store_named_perf_map(store, runtime->process->pid);
    g_autofree char *usual = g_strdup_printf("/tmp/perf-%d.map", runtime->process->inner_pid);

    map->file = named ? followed_file_of_user(named, reader)
                      : followed_file_of_process(runtime->process, usual, reader);
    map->ranges = announced_new();
    map->names = g_string_chunk_new(1 << 16);
    map->inlined = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    map->store = store;
    return map;
}

static void close_map(void *self)
{
    struct perf_map *map = self;

    g_hash_table_unref(map->inlined);
    g_string_chunk_free(map->names);
    announced_free(map->ranges);
    followed_file_free(map->file);
    g_free(map);
}

static void mark(void *self)
{
    followed_file_mark(((struct perf_map *)self)->file);
}

static bool search(void *self, G_GNUC_UNUSED const struct regions *regions)
{
    struct perf_map *map = self;

    if (!followed_file_find(map->file))
        return false;
    followed_file_mark(map->file);
    followed_file_read(map->file);
    return map->has_jit_code || !map->has_trampolines;
}

/* Some JITs know what is inlined only at safepoints. Between two of them, only what both agree on is known.
 */
static size_t known_between(const GArray *inlined, uint64_t address, const char **chain)
{
    const struct announcement *before = NULL, *after = NULL;

    for (guint i = 0; inlined && i < inlined->len; i++) {
        const struct announcement *entry = &g_array_index(inlined, struct announcement, i);

        if (entry->start <= address && (!before || entry->start >= before->start))
            before = entry;
        if (entry->start > address && (!after || entry->start <= after->start))
            after = entry;
    }
    if (!before || !after)
        return 0;
    *chain = before->what;
    return inline_chain_common(before->what, after->what);
}

static const struct announcement *look_up(struct perf_map *map, uint64_t address)
{
    followed_file_read(map->file);
    return announced_find(map->ranges, address);
}

static const struct jit_code *find(void *self, uint64_t address, G_GNUC_UNUSED uint64_t caller)
{
    struct perf_map *map = self;
    const struct announcement *entry = look_up(map, address);

    if (!entry)
        return NULL;

    const char *chain = entry->what;
    size_t known = known_between(g_hash_table_lookup(map->inlined, chain), address, &chain);
    g_autofree char *links = g_strndup(chain, known ? known : strlen(chain));
    g_autoptr(GArray) places = inline_chain_split(links);
    struct jit_code code = {
        .role = g_str_has_prefix(chain, TRAMPOLINE_PREFIX) ? JIT_TRAMPOLINE : JIT_FUNCTION,
        .inlining_unknown = known,
        .jit = "perf map",
        .place_count = places->len,
        .places = (void *)places->data,
    };
    return jit_store_intern(map->store, &code);
}

/* Only a whole function starts with a prologue. */
static bool hint(void *self, const struct native_frame *frame, G_GNUC_UNUSED const struct snapshot *stack,
                 struct unwind_hint *hint)
{
    const struct announcement *entry = look_up(self, native_frame_address(frame));
    const struct announcement *function = entry ? enclosing_function(self, *entry) : NULL;

    if (function)
        hint->function = function->start;
    else if (entry && inline_chain_link(entry->what) == strlen(entry->what))
        hint->function = entry->start;
    hint->function_is_doubtful = entry;
    return entry;
}

const struct jit_source perf_map_source = {open_map, close_map, search, find, hint, mark, NULL};
