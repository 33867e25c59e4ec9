/* The GDB JIT interface: a list, in the process's memory, of an ELF object for each piece of generated code.
 */
#include "jit/announced.h"
#include "jit/descriptors.h"
#include "jit/numba.h"
#include "jit/source.h"
#include "target/memory.h"

#define CPYTHON_TRACE "py::jit:" /* 3.15 gives every trace the same name, and no prologue */

enum {
    VERSION = 1,
    MAX_ENTRIES = 1 << 17,
    MAX_IMAGE_SIZE = 256 << 20,
    MAX_LOADED = 1 << 30, /* bytes, of all images */
    WITNESS_SIZE = 256,
};

/* These two are as the target has them. */
struct descriptor {
    uint32_t version, action;
    uint64_t relevant, first;
};

struct entry {
    uint64_t next, previous, image, size;
};

struct list {
    uint64_t address;
    struct descriptor seen;
};

struct image {
    uint64_t address, size;
    bool tried, was_read, listed;
    const char *bytes;   /* owned by `names` */
    struct names *names; /* or NULL */
    struct cfi *cfi;     /* or NULL */
    GHashTable *codes;   /* by address */
};

struct gdb {
    const struct process *process;
    struct jit_store *store;
    struct descriptors *descriptors;
    GArray *lists;
    GHashTable *images;       /* by address */
    GQueue untried;           /* the newest first */
    struct announced *ranges; /* of functions, each with its image */
    uint64_t loaded;
    bool outdated;           /* a descriptor has changed since its list was read */
    bool marked;             /* one may have */
    struct image *confirmed; /* since the mark */
};

static void free_image(struct image *image)
{
    g_clear_pointer(&image->names, names_free);
    g_clear_pointer(&image->cfi, cfi_free);
    g_clear_pointer(&image->codes, g_hash_table_unref);
    g_free(image);
}

static void *open_gdb(const struct runtime *runtime, struct jit_store *store)
{
    struct gdb *gdb = g_new0(struct gdb, 1);

    gdb->process = runtime->process;
    gdb->descriptors = descriptors_new(runtime->process);
    gdb->store = store;
    gdb->lists = g_array_new(FALSE, FALSE, sizeof(struct list));
    gdb->images = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)free_image);
    gdb->ranges = announced_new();
    return gdb;
}

static void close_gdb(void *self)
{
    struct gdb *gdb = self;

    announced_free(gdb->ranges);
    g_queue_clear(&gdb->untried);
    g_hash_table_unref(gdb->images);
    g_array_unref(gdb->lists);
    descriptors_free(gdb->descriptors);
    g_free(gdb);
}

/* In a relocatable object, only the copy that the JIT has loaded has its addresses filled in. */
static struct cfi *read_cfi(const struct process *process, char *bytes, size_t size)
{
    elf_version(EV_CURRENT);

    struct binary object = {.elf = elf_memory(bytes, size)};
    uint64_t length = 0, address = binary_section(&object, ".eh_frame", &length);
    g_autofree char *table = address && length <= size ? g_malloc(length) : NULL;

    elf_end(object.elf);
    return table && memory_read(process, address, table, length) ? cfi_of_eh_frame(table, length, address)
                                                                 : NULL;
}

static void announce_functions(struct gdb *gdb, struct image *image)
{
    struct symbol symbol;

    for (size_t i = 0; image->names && names_symbol_at(image->names, i, &symbol); i++)
        announced_add(gdb->ranges, symbol.start, symbol.end - symbol.start, image);
    gdb->loaded += image->was_read ? image->size : 0;
}

static void load(struct gdb *gdb, struct image *image)
{
    bool fits = image->size <= MAX_IMAGE_SIZE && gdb->loaded + image->size <= MAX_LOADED;
    g_autofree char *bytes = fits ? g_malloc(image->size) : NULL;

    image->tried = true;
    image->was_read = fits; /* one that is of no use costs as much */
    if (bytes && memory_read(gdb->process, image->address, bytes, image->size)) {
        image->bytes = bytes;
        image->cfi = read_cfi(gdb->process, bytes, image->size);
        image->names = names_of_image(g_steal_pointer(&bytes), image->size);
        image->codes = g_hash_table_new(NULL, NULL);
    }
    announce_functions(gdb, image);
}

static void read_list(struct gdb *gdb, const struct list *list)
{
    uint64_t address = list->seen.version == VERSION ? list->seen.first : 0;
    struct entry entry;

    for (int i = 0; address && i < MAX_ENTRIES && memory_read(gdb->process, address, &entry, sizeof entry);
         i++) {
        struct image *image = g_hash_table_lookup(gdb->images, (void *)entry.image);

        if (image && image->listed)
            return; /* a cycle, or a list that two descriptors share */
        if (!image || image->size != entry.size) {
            image = g_memdup2(&(struct image){.address = entry.image, .size = entry.size}, sizeof *image);
            g_hash_table_insert(gdb->images, (void *)entry.image, image);
        }
        image->listed = true;
        if (!image->tried)
            g_queue_push_tail(&gdb->untried, image);
        address = entry.next;
    }
}

static void read_lists(struct gdb *gdb)
{
    GHashTableIter all;

    g_queue_clear(&gdb->untried);
    announced_free(gdb->ranges);
    gdb->ranges = announced_new();
    gdb->confirmed = NULL;
    gdb->loaded = 0;
    for (guint i = 0; i < gdb->lists->len; i++)
        read_list(gdb, &g_array_index(gdb->lists, struct list, i));
    g_hash_table_iter_init(&all, gdb->images);
    for (struct image *image; g_hash_table_iter_next(&all, NULL, (void **)&image);) {
        if (image->listed) {
            image->listed = false;
            announce_functions(gdb, image);
        } else {
            g_hash_table_iter_remove(&all);
        }
    }
}

/* True if any descriptor has changed. */
static bool read_descriptors(struct gdb *gdb)
{
    bool changed = false;

    for (uint64_t address; (address = descriptors_take(gdb->descriptors));)
        g_array_append_val(gdb->lists, ((struct list){.address = address}));
    for (guint i = 0; i < gdb->lists->len; i++) {
        struct list *list = &g_array_index(gdb->lists, struct list, i);
        struct descriptor now;

        if (memory_read(gdb->process, list->address, &now, sizeof now)) {
            changed |= memcmp(&now, &list->seen, sizeof now) != 0;
            list->seen = now;
        }
    }
    return changed;
}

static bool search(void *self, const struct regions *regions)
{
    struct gdb *gdb = self;
    bool used = false;

    if (regions && regions->any_generated)
        descriptors_search(gdb->descriptors, regions->maps, regions->is_awaited);
    gdb->outdated |= read_descriptors(gdb);
    for (guint i = 0; i < gdb->lists->len; i++)
        used |= g_array_index(gdb->lists, struct list, i).seen.first != 0;
    return used;
}

static void wait_for_search(void *self)
{
    descriptors_wait(((struct gdb *)self)->descriptors);
}

static void mark(void *self)
{
    ((struct gdb *)self)->marked = true;
}

/* An object may be replaced by another of its size at its address, which leaves the list as it was. */
static bool is_still_there(struct gdb *gdb, struct image *image, const struct symbol *symbol)
{
    size_t offset = symbol->name - image->bytes, size = strnlen(symbol->name, WITNESS_SIZE - 1) + 1;
    char name[WITNESS_SIZE];

    if (image != gdb->confirmed && offset < image->size &&
        memory_read(gdb->process, image->address + offset, name, size) &&
        memcmp(name, symbol->name, size) != 0)
        return false;
    gdb->confirmed = image;
    return true;
}

/* Objects are read only as far as it takes: the code that runs is often the newest. */
static struct image *load_until_found(struct gdb *gdb, uint64_t address, struct symbol *symbol)
{
    const struct announcement *function;

    while (!(function = announced_find(gdb->ranges, address)) && gdb->untried.length)
        load(gdb, g_queue_pop_head(&gdb->untried));
    return function && names_find_symbol(((struct image *)function->what)->names, address, symbol)
               ? function->what
               : NULL;
}

static struct image *look_up(struct gdb *gdb, uint64_t address, struct symbol *symbol)
{
    if (gdb->marked) {
        gdb->outdated |= read_descriptors(gdb);
        gdb->confirmed = NULL;
    }
    if (gdb->outdated)
        read_lists(gdb);
    gdb->marked = gdb->outdated = false;

    struct image *image = load_until_found(gdb, address, symbol);
    if (!image || is_still_there(gdb, image, symbol))
        return image;
    g_hash_table_remove(gdb->images, (void *)image->address);
    read_lists(gdb);
    return load_until_found(gdb, address, symbol);
}

static const struct jit_code *describe(const struct gdb *gdb, const struct image *image, uint64_t address,
                                       const char *symbol)
{
    g_autoptr(GArray) places = g_array_new(FALSE, TRUE, sizeof(struct place));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool by_numba = numba_made(symbol), is_wrapper = by_numba && numba_is_wrapper(symbol);

    if (g_str_has_prefix(symbol, CPYTHON_TRACE))
        return jit_store_intern(gdb->store, &(struct jit_code){.role = JIT_TRACE, .jit = CPYTHON_JIT});
    names_describe(image->names, address, places);
    for (guint i = 0; by_numba && i < places->len; i++) {
        struct place *place = &g_array_index(places, struct place, i);
        g_autofree char *name = numba_python_name(i ? place->name : symbol);

        place->name = name ? g_strconcat(name, !i && is_wrapper ? " [wrapper]" : "", NULL) : NULL;
        g_ptr_array_add(names, (char *)place->name);
    }
    return jit_store_intern(gdb->store, &(struct jit_code){.role = is_wrapper ? JIT_WRAPPER : JIT_FUNCTION,
                                                           .jit = by_numba || g_str_has_prefix(symbol, "NRT_")
                                                                      ? "numba"
                                                                      : "GDB JIT interface",
                                                           .place_count = places->len,
                                                           .places = (void *)places->data});
}

static const struct jit_code *find(void *self, uint64_t address, G_GNUC_UNUSED uint64_t caller)
{
    struct symbol symbol;
    struct image *image = look_up(self, address, &symbol);
    const struct jit_code *code = image ? g_hash_table_lookup(image->codes, (void *)address) : NULL;

    if (image && !code) {
        code = describe(self, image, address, symbol.name);
        g_hash_table_insert(image->codes, (void *)address, (void *)code);
    }
    return code;
}

static bool hint(void *self, const struct native_frame *frame, G_GNUC_UNUSED const struct snapshot *stack,
                 struct unwind_hint *hint)
{
    struct symbol symbol;
    const struct image *image = look_up(self, native_frame_address(frame), &symbol);

    if (image) {
        hint->cfi = image->cfi;
        hint->function = g_str_has_prefix(symbol.name, CPYTHON_TRACE) ? 0 : symbol.start;
    }
    return image;
}

const struct jit_source gdb_source = {open_gdb, close_gdb, search, find, hint, mark, wait_for_search};
