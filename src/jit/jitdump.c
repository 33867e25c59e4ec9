/* jit-PID.dump, the binary format that `perf inject --jit` reads. A JIT maps the file to make it known. */
#include <fnmatch.h>

#include "base/cursor.h"
#include "jit/announced.h"
#include "jit/followed_file.h"
#include "jit/source.h"

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    DEBUG_INFO = 2,
    UNWINDING_INFO = 4,
    MAX_DUMPS = 16,
    /* V8 and LLVM add to each line's address the size of the header that perf will put before the code. */
    LINE_BIAS = 0x40,
};

#define V8_PADDING 0xdeadbeefU
#define LLVM_DIRECTORY "/llvm-IR-jit-"
#define SAME_FILE "\xff"

struct line {
    uint64_t address; /* where the code was loaded */
    const char *path;
    int number;
};

struct function {
    const char *name;
    uint64_t loaded_at;
    GArray *lines;    /* or NULL */
    GBytes *eh_frame; /* or NULL */
    struct cfi *cfi;
    uint64_t cfi_for; /* the start that `cfi` was made for */
};

struct dump {
    char *path;
    struct followed_file *file;
    bool header_read, unusable, has_jit_code;
    uint64_t line_bias;
    struct announced *ranges; /* each with its function; NULL where one has left */
    GPtrArray *functions;
    GStringChunk *strings;
    /* These come before the load that they are about. */
    GHashTable *lines_by_address;
    GBytes *eh_frame;
};

struct dumps {
    const struct process *process;
    struct jit_store *store;
    GPtrArray *all;
};

static void free_function(struct function *function)
{
    g_clear_pointer(&function->lines, g_array_unref);
    g_clear_pointer(&function->cfi, cfi_free);
    g_bytes_unref(function->eh_frame);
    g_free(function);
}

static const char *take_string(struct cursor *record)
{
    size_t length = strnlen((const char *)record->next, cursor_left(record));

    return (const char *)cursor_take(record, length + 1);
}

static void read_load(struct dump *dump, struct cursor record)
{
    cursor_take(&record, 16); /* pid, tid, virtual address */
    uint64_t start = cursor_uint(&record, 8), size = cursor_uint(&record, 8);
    cursor_take(&record, 8); /* index */

    const char *name = take_string(&record);
    if (!name)
        return;

    struct function *function = g_new0(struct function, 1);
    function->name = g_string_chunk_insert(dump->strings, name);
    function->loaded_at = start;
    function->eh_frame = g_steal_pointer(&dump->eh_frame);
    g_hash_table_steal_extended(dump->lines_by_address, (void *)start, NULL, (void **)&function->lines);
    g_ptr_array_add(dump->functions, function);
    announced_add(dump->ranges, start, size, function);
    dump->has_jit_code |= !g_str_has_prefix(name, TRAMPOLINE_PREFIX);
}

static void read_move(struct dump *dump, struct cursor record)
{
    cursor_take(&record, 16);
    uint64_t from = cursor_uint(&record, 8), to = cursor_uint(&record, 8), size = cursor_uint(&record, 8);
    const struct announcement *old = announced_find(dump->ranges, from);

    if (record.overrun || !old || old->start != from)
        return;

    struct function *function = old->what;
    announced_add(dump->ranges, from, old->size, NULL);
    announced_add(dump->ranges, to, size, function);
}

static void read_lines(struct dump *dump, struct cursor record)
{
    uint64_t start = cursor_uint(&record, 8), count = cursor_uint(&record, 8);
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    struct line line = {0};

    while (count--) {
        line.address = cursor_uint(&record, 8) - dump->line_bias;
        line.number = (int)(cursor_uint(&record, 4) & G_MAXINT);
        cursor_take(&record, 4); /* discriminator */

        const char *path = take_string(&record);
        if (!path)
            break;
        if (!g_str_equal(path, SAME_FILE))
            line.path = g_string_chunk_insert_const(dump->strings, path);
        g_array_append_val(lines, line);
    }
    g_hash_table_insert(dump->lines_by_address, (void *)start, lines);
}

/* The specification puts the table's index first; CPython and V8 put it last. A table opens with a length
 * and a zero. */
static void read_unwinding(struct dump *dump, struct cursor record)
{
    uint64_t size = cursor_uint(&record, 8), index_size = cursor_uint(&record, 8);
    cursor_take(&record, 8); /* mapped size */

    struct cursor opening = record;
    if (cursor_uint(&opening, 8) >> 32)
        cursor_take(&record, index_size);

    const uint8_t *table = size > index_size ? cursor_take(&record, size - index_size) : NULL;
    g_bytes_unref(dump->eh_frame);
    dump->eh_frame = table ? g_bytes_new(table, size - index_size) : NULL;
}

static size_t read_header(struct dump *dump, struct cursor header)
{
    if (cursor_left(&header) < HEADER_SIZE)
        return 0;

    uint32_t magic = cursor_uint(&header, 4);
    cursor_take(&header, 4); /* version */
    uint32_t size = cursor_uint(&header, 4);
    cursor_take(&header, 4); /* machine */
    dump->line_bias =
        cursor_uint(&header, 4) == V8_PADDING || strstr(dump->path, LLVM_DIRECTORY) ? LINE_BIAS : 0;
    dump->unusable = magic != MAGIC || size < HEADER_SIZE;
    dump->header_read = true;
    return dump->unusable ? 1 : size;
}

static void read_record(struct dump *dump, uint32_t kind, struct cursor record)
{
    if (kind == CODE_LOAD)
        read_load(dump, record);
    else if (kind == CODE_MOVE)
        read_move(dump, record);
    else if (kind == DEBUG_INFO)
        read_lines(dump, record);
    else if (kind == UNWINDING_INFO)
        read_unwinding(dump, record);
}

/* Of a record that is bigger than a chunk only the beginning is read, which holds all but a load's code. */
static size_t consume(void *self, const uint8_t *bytes, size_t size)
{
    struct dump *dump = self;
    size_t at = 0;

    if (!dump->header_read)
        return read_header(dump, cursor_over(bytes, size));
    while (!dump->unusable && at + RECORD_HEADER_SIZE <= size) {
        struct cursor header = cursor_over(bytes + at, RECORD_HEADER_SIZE);
        uint32_t kind = cursor_uint(&header, 4), length = cursor_uint(&header, 4);
        size_t present = MIN(length, size - at);

        dump->unusable = length < RECORD_HEADER_SIZE;
        if (dump->unusable || present < MIN(length, FOLLOWED_CHUNK))
            break;
        read_record(dump, kind, cursor_over(header.end, present - RECORD_HEADER_SIZE));
        at += length;
    }
    if (dump->unusable)
        followed_file_complain(dump->file, "is read only in part", "it is damaged, or is not a jitdump");
    return dump->unusable ? size : at;
}

static void restart(void *self)
{
    struct dump *dump = self;

    g_clear_pointer(&dump->ranges, announced_free);
    dump->ranges = announced_new();
    g_clear_pointer(&dump->eh_frame, g_bytes_unref);
    g_hash_table_remove_all(dump->lines_by_address);
    g_ptr_array_set_size(dump->functions, 0);
    g_string_chunk_clear(dump->strings);
    dump->header_read = dump->unusable = false;
}

static struct dump *new_dump(const struct dumps *dumps, const char *path)
{
    struct dump *dump = g_new0(struct dump, 1);

    dump->path = g_strdup(path);
    dump->file = followed_file_of_process(dumps->process, path,
                                          (struct file_reader){consume, restart, dump, dumps->store});
    dump->ranges = announced_new();
    dump->functions = g_ptr_array_new_with_free_func((GDestroyNotify)free_function);
    dump->strings = g_string_chunk_new(1 << 16);
    dump->lines_by_address = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return dump;
}

static void free_dump(struct dump *dump)
{
    g_bytes_unref(dump->eh_frame);
    g_hash_table_unref(dump->lines_by_address);
    g_string_chunk_free(dump->strings);
    g_ptr_array_unref(dump->functions);
    announced_free(dump->ranges);
    followed_file_free(dump->file);
    g_free(dump->path);
    g_free(dump);
}

static void *open_dumps(const struct runtime *runtime, struct jit_store *store)
{
    struct dumps *dumps = g_new0(struct dumps, 1);

    dumps->process = runtime->process;
    dumps->store = store;
    dumps->all = g_ptr_array_new_with_free_func((GDestroyNotify)free_dump);
    return dumps;
}

static void close_dumps(void *self)
{
    g_ptr_array_unref(((struct dumps *)self)->all);
    g_free(self);
}

static gboolean has_path(const void *dump, const void *path)
{
    return g_str_equal(((const struct dump *)dump)->path, path);
}

static bool is_dump(const struct mapping *mapping)
{
    return *mapping->path == '/' && fnmatch("/jit-[0-9]*.dump", strrchr(mapping->path, '/'), 0) == 0;
}

/* A fork inherits the mapping of its parent's dump, but not the code that the parent goes on to make. */
static void add_dump(struct dumps *dumps, const char *path)
{
    g_autofree char *own = g_strdup_printf("/jit-%d.dump", dumps->process->inner_pid);

    g_ptr_array_insert(dumps->all, g_str_has_suffix(path, own) ? 0 : -1, new_dump(dumps, path));
}

static bool search(void *self, const struct regions *regions)
{
    struct dumps *dumps = self;
    const struct maps *maps = regions ? regions->maps : NULL;
    bool used = false;

    for (size_t i = 0; maps && i < maps->count && dumps->all->len < MAX_DUMPS; i++)
        if (is_dump(&maps->mappings[i]) &&
            !g_ptr_array_find_with_equal_func(dumps->all, maps->mappings[i].path, has_path, NULL))
            add_dump(dumps, maps->mappings[i].path);
    for (guint i = 0; i < dumps->all->len; i++) {
        struct dump *dump = dumps->all->pdata[i];

        followed_file_find(dump->file);
        followed_file_mark(dump->file);
        followed_file_read(dump->file);
        used |= dump->has_jit_code;
    }
    return used;
}

static void mark(void *self)
{
    struct dumps *dumps = self;

    for (guint i = 0; i < dumps->all->len; i++)
        followed_file_mark(((struct dump *)dumps->all->pdata[i])->file);
}

static const struct announcement *look_up(const struct dumps *dumps, uint64_t address)
{
    for (guint i = 0; i < dumps->all->len; i++) {
        struct dump *dump = dumps->all->pdata[i];

        followed_file_read(dump->file);

        const struct announcement *code = announced_find(dump->ranges, address);
        if (code && code->what)
            return code;
    }
    return NULL;
}

static const struct jit_code *find(void *self, uint64_t address, G_GNUC_UNUSED uint64_t caller)
{
    const struct announcement *code = look_up(self, address);

    if (!code)
        return NULL;

    const struct function *function = code->what;
    const struct line *nearest = NULL;
    for (guint i = 0; function->lines && i < function->lines->len; i++) {
        const struct line *line = &g_array_index(function->lines, struct line, i);

        if (line->address - function->loaded_at <= address - code->start &&
            (!nearest || line->address >= nearest->address))
            nearest = line;
    }

    struct place place = {.name = function->name};
    if (nearest)
        place = (struct place){function->name, nearest->path, nearest->number, 0};
    return jit_store_intern(((struct dumps *)self)->store,
                            &(struct jit_code){.role = g_str_has_prefix(function->name, TRAMPOLINE_PREFIX)
                                                           ? JIT_TRAMPOLINE
                                                           : JIT_FUNCTION,
                                               .jit = "jitdump",
                                               .place_count = 1,
                                               .places = &place});
}

/* The table's addresses are relative, and suppose that it follows the code at the next multiple of 8. */
static bool hint(void *self, const struct native_frame *frame, G_GNUC_UNUSED const struct snapshot *stack,
                 struct unwind_hint *hint)
{
    const struct announcement *code = look_up(self, native_frame_address(frame));

    if (!code)
        return false;

    struct function *function = code->what;
    if (function->eh_frame && function->cfi_for != code->start) {
        g_clear_pointer(&function->cfi, cfi_free);
        function->cfi =
            cfi_of_eh_frame(g_bytes_get_data(function->eh_frame, NULL), g_bytes_get_size(function->eh_frame),
                            code->start + (code->size + 7) / 8 * 8);
        function->cfi_for = code->start;
    }
    hint->cfi = function->cfi;
    hint->function = code->start;
    hint->function_is_doubtful = true;
    return true;
}

const struct jit_source jitdump_source = {open_dumps, close_dumps, search, find, hint, mark, NULL};
