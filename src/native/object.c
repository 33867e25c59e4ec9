#include "native/object_state.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "target/image.h"

enum {
    ENTRY_FUNCTION_SIZE = 48
};

struct shared_root *shared_root_open(const struct process *process)
{
    struct shared_root *root = g_atomic_rc_box_new0(struct shared_root);

    root->confined = process_files(process, NULL);
    return root;
}

static void clear_root(void *data)
{
    g_clear_pointer(&((struct shared_root *)data)->confined, confined_free);
}

void shared_root_release(struct shared_root *root)
{
    g_atomic_rc_box_release_full(root, clear_root);
}

static void free_site(void *data)
{
    struct site *site = data;

    g_free(site->places);
    g_free(site);
}

static void free_object(void *data)
{
    struct object *object = data;
    struct object_state *state = object->state;

    g_queue_clear(&state->wanted);
    g_hash_table_unref(state->sites);
    g_clear_pointer(&state->names, names_free);
    g_clear_pointer(&state->offset_names, g_string_chunk_free);
    g_clear_pointer(&state->root, shared_root_release);
    cfi_free(state->cfi);
    elf_end(state->elf);
    elf_end(state->elf_to_name);
    g_free(state->image);
    g_free(state->image_to_name);
    g_free(state);
    g_free(object->path);
    g_free(object->name);
    g_free(object);
}

struct objects *objects_new(const struct native_options *options)
{
    struct objects *objects = g_new0(struct objects, 1);

    objects->options = *options;
    objects->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_object);
    objects->own_root = confined_to_user(CONFINED_NOBODY, NULL); /* targets choose the build ids */
    g_mutex_init(&objects->lock);
    g_cond_init(&objects->went_idle);
    return objects;
}

void objects_free(struct objects *objects)
{
    g_atomic_int_set(&objects->closing, true);
    if (objects->pool)
        g_thread_pool_free(objects->pool, FALSE, TRUE);
    g_hash_table_unref(objects->by_key);
    g_clear_pointer(&objects->own_root, confined_free);
    g_cond_clear(&objects->went_idle);
    g_mutex_clear(&objects->lock);
    g_free(objects);
}

const struct native_options *objects_options(const struct objects *objects)
{
    return &objects->options;
}

void objects_want_lines(struct objects *objects)
{
    g_atomic_int_set(&objects->options.symbols_only, false);
}

/* The build id, or else the middle of the unwind index. */
static uint64_t find_fingerprint(Elf *elf)
{
    uint64_t found = 0;
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *notes = segment.p_type == PT_NOTE
                              ? elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_NHDR)
                              : NULL;
        size_t name, content;
        GElf_Nhdr note;

        for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &content));)
            if (note.n_type == NT_GNU_BUILD_ID)
                return segment.p_vaddr + content;
        if (segment.p_type == PT_GNU_EH_FRAME)
            found = segment.p_vaddr + segment.p_filesz / 2;
    }
    return found;
}

static bool starts_threads(const char *name)
{
    static const char *const prefixes[] = {"libc.so", "libc-", "libpthread", "ld-musl", "python"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

/* Takes the key and the files, which may be NULL. */
static struct object *add_object(struct objects *objects, char *key, const struct object_origin *origin,
                                 Elf *elf, Elf *elf_to_name)
{
    struct object *object = g_new0(struct object, 1);

    object->path = g_strdup(origin->mapping->path);
    object->name = g_path_get_basename(object->path);
    object->is_interpreter = origin->is_interpreter;
    object->starts_threads = origin->is_interpreter || starts_threads(object->name);
    object->has_greenlets = g_str_has_prefix(object->name, "_greenlet.");
    object->fingerprint_at = find_fingerprint(elf);
    object->state = g_new(struct object_state, 1);
    *object->state = (struct object_state){
        .objects = objects,
        .elf = elf,
        .cfi = cfi_of_elf(elf),
        .sites = g_hash_table_new_full(NULL, NULL, NULL, free_site),
        .elf_to_name = elf_to_name,
        .root = origin->root ? g_atomic_rc_box_acquire(origin->root) : NULL,
    };
    g_hash_table_insert(objects->by_key, key, object);
    return object;
}

static struct object *from_file(struct objects *objects, const struct object_origin *origin, uint64_t *bias)
{
    g_autoptr(Binary) binary = binary_open(origin->process, origin->mapping);
    struct stat file;

    if (!binary || fstat(binary->fd, &file) != 0)
        return NULL;
    *bias = binary->bias;

    g_autofree char *key = g_strdup_printf("%lx %lx %lx %lx.%lx %d", file.st_dev, file.st_ino, file.st_size,
                                           file.st_mtim.tv_sec, file.st_mtim.tv_nsec, origin->is_interpreter);
    struct object *object = g_hash_table_lookup(objects->by_key, key);
    if (object)
        return object;
    elf_cntl(binary->elf, ELF_C_FDDONE);
    return add_object(objects, g_steal_pointer(&key), origin, g_steal_pointer(&binary->elf),
                      debug_file_map(fcntl(binary->fd, F_DUPFD_CLOEXEC, 0)));
}

/* For the vDSO, and for a file that was deleted or that we may not read. */
static struct object *from_memory(struct objects *objects, const struct object_origin *origin, uint64_t *bias)
{
    size_t size;
    g_autofree char *image = image_read(origin->process, origin->maps, origin->mapping, IMAGE_CODE, &size);

    if (!image)
        return NULL;

    g_autofree char *start = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (guchar *)image, ARCH_PAGE_SIZE);
    g_autofree char *key =
        g_strdup_printf("%s %lx %zx %d", start, origin->mapping->inode, size, origin->is_interpreter);
    struct object *object = g_hash_table_lookup(objects->by_key, key);
    if (!object) {
        char *copy = g_memdup2(image, size);

        elf_version(EV_CURRENT);
        object = add_object(objects, g_steal_pointer(&key), origin, elf_memory(image, size),
                            elf_memory(copy, size));
        object->state->image = g_steal_pointer(&image);
        object->state->image_to_name = copy;
    }
    return binary_find_bias(object->state->elf, origin->mapping, bias) ? object : NULL;
}

struct object *objects_find(struct objects *objects, const struct object_origin *origin, uint64_t *bias)
{
    if (!origin->mapping->inode)
        return g_str_equal(origin->mapping->path, "[vdso]") ? from_memory(objects, origin, bias) : NULL;

    struct object *object = from_file(objects, origin, bias);
    return object ? object : from_memory(objects, origin, bias);
}

/* Older C libraries give a program's first function no CFI. */
static bool starts_program(Elf *elf, uint64_t address)
{
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (!gelf_getehdr(elf, &header) || address - header.e_entry >= ENTRY_FUNCTION_SIZE)
        return false;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return header.e_type == ET_EXEC;
}

struct site *object_site(struct object *object, uint64_t address)
{
    struct site *site = g_hash_table_lookup(object->state->sites, GSIZE_TO_POINTER(address));

    if (site)
        return site;
    site = g_new0(struct site, 1);
    site->address = address;
    site->object = object;
    site->row = cfi_find_row(object->state->cfi, address);
    site->function = site->row.kind == ROW_NONE ? 0 : cfi_function_start(object->state->cfi, address);
    if (site->row.kind == ROW_NONE && starts_program(object->state->elf, address))
        site->row.kind = ROW_OUTERMOST;
    g_hash_table_insert(object->state->sites, GSIZE_TO_POINTER(address), site);
    return site;
}
