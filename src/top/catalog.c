#include "top/catalog.h"

#include <string.h>

#include "base/hash.h"
#include "profile/label.h"
#include "top/idle.h"

enum {
    ROOT_MARKERS = 2,
    /* With their share of hash tables and digests. */
    PATH_BYTES = 64,
    ENTRY_BYTES = 128,
    THREAD_BYTES = 512,
};

static void thread_clear(void *thread)
{
    g_free(((struct known_thread *)thread)->name);
}

struct catalog *catalog_new(bool by_thread)
{
    struct catalog *catalog = g_rc_box_new(struct catalog);

    *catalog = (struct catalog){
        .frames = g_array_new(FALSE, FALSE, sizeof(struct known_frame)),
        .paths = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct path)), 1),
        .stacks = g_array_new(FALSE, FALSE, sizeof(struct known_stack)),
        .threads = g_array_new(FALSE, FALSE, sizeof(struct known_thread)),
        .entries = g_array_new(FALSE, FALSE, sizeof(struct entry)),
        .by_thread = by_thread,
        .interned = profile_new(),
        .labels = g_string_chunk_new(16384),
        .path_ids = g_hash_table_new(hash_of_pair, NULL),
        .stack_ids = g_hash_table_new(hash_of_pair, NULL),
        .thread_ids = g_hash_table_new(hash_of_pair, NULL),
        .entry_ids = g_hash_table_new(hash_of_pair, NULL),
    };
    g_array_set_clear_func(catalog->threads, thread_clear);
    return catalog;
}

struct catalog *catalog_ref(struct catalog *catalog)
{
    return g_rc_box_acquire(catalog);
}

static void catalog_clear(void *data)
{
    struct catalog *catalog = data;

    g_array_unref(catalog->frames);
    g_array_unref(catalog->paths);
    g_array_unref(catalog->stacks);
    g_array_unref(catalog->threads);
    g_array_unref(catalog->entries);
    profile_free(catalog->interned);
    g_string_chunk_free(catalog->labels);
    g_hash_table_unref(catalog->path_ids);
    g_hash_table_unref(catalog->stack_ids);
    g_hash_table_unref(catalog->thread_ids);
    g_hash_table_unref(catalog->entry_ids);
}

void catalog_unref(struct catalog *catalog)
{
    g_rc_box_release_full(catalog, catalog_clear);
}

static uint64_t key_of(const struct frame *frame)
{
    const uint64_t parts[] = {
        g_str_hash(frame->name),   g_str_hash(frame->path),
        g_str_hash(frame->module), frame->line,
        frame->first_line,         frame->kind << 2 | frame->jitted << 1 | frame->inlined,
    };
    uint64_t key = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        key = hash_mix(key, parts[i]);
    return key | 1;
}

/* A new frame is its own function. */
static frame_id intern_frame(struct catalog *catalog, const struct frame *frame)
{
    frame_id id = profile_intern_frame(catalog->interned, frame);

    if (id < catalog->frames->len)
        return id;

    struct known_frame known = {.frame = profile_frame(catalog->interned, id), .function = id};
    struct frame unmarked = *known.frame;
    g_autoptr(GString) label = g_string_new(NULL);

    unmarked.jitted = unmarked.inlined = false;
    frame_append_label(label, &unmarked, false);

    g_autofree char *name = frame_short_label(&unmarked);
    known.label = g_string_chunk_insert(catalog->labels, label->str);
    known.name_length = strlen(name);
    known.key = key_of(known.frame);
    known.role = idle_role_of(known.frame);
    g_array_append_val(catalog->frames, known);
    return id;
}

frame_id catalog_add_frame(struct catalog *catalog, const struct frame *frame)
{
    struct frame at_start = *frame;

    at_start.line = frame->first_line;

    frame_id function = intern_frame(catalog, &at_start), id = intern_frame(catalog, frame);
    catalog_frame(catalog, id)->function = function;
    return id;
}

frame_id catalog_add_marker(struct catalog *catalog, const char *name)
{
    return intern_frame(catalog, &(struct frame){.name = name, .kind = FRAME_MARKER});
}

uint32_t catalog_add_thread(struct catalog *catalog, const struct profile_thread *thread)
{
    uint32_t id =
        hash_intern_index(catalog->thread_ids, hash_pair(thread->pid, thread->tid), catalog->threads,
                          &(struct known_thread){.pid = thread->pid, .tid = thread->tid});
    struct known_thread *known = catalog_thread(catalog, id);

    if (*thread->name || !known->name) {
        g_free(known->name);
        known->name = g_strdup(thread->name);
    }
    return id;
}

static uint32_t intern_path(struct catalog *catalog, uint32_t parent, frame_id frame)
{
    return hash_intern_index(catalog->path_ids, hash_pair(parent, frame), catalog->paths,
                             &(struct path){.parent = parent, .frame = frame});
}

static uint32_t extend(struct catalog *catalog, uint32_t parent, frame_id frame)
{
    uint32_t id = intern_path(catalog, parent, frame);

    if (!catalog_path(catalog, id)->by_function) {
        uint32_t twin = intern_path(catalog, catalog_path(catalog, parent)->by_function,
                                    catalog_frame(catalog, frame)->function);

        catalog_path(catalog, id)->by_function = twin;
    }
    return id;
}

static uint32_t root_of(struct catalog *catalog, const struct known_thread *thread)
{
    g_autofree char *process = label_of_process(thread->pid);
    g_autofree char *name = label_of_thread(thread->tid, thread->name);
    uint32_t path = extend(catalog, 0, catalog_add_marker(catalog, process));

    return extend(catalog, path, catalog_add_marker(catalog, name));
}

static uint32_t intern_stack(struct catalog *catalog, uint32_t path)
{
    const struct path *end = catalog_path(catalog, path);
    struct known_stack stack = {{end->by_function, path},
                                {catalog_frame(catalog, end->frame)->function, end->frame}};

    return hash_intern_index(catalog->stack_ids, hash_pair(0, path), catalog->stacks, &stack);
}

struct entry catalog_add_stack(struct catalog *catalog, uint32_t thread, struct stack stack)
{
    uint32_t path = catalog->by_thread ? root_of(catalog, catalog_thread(catalog, thread)) : 0;
    struct idle_judge judge = {0};
    uint64_t shape = 0;

    if (!stack.depth)
        path = extend(catalog, path, catalog_add_marker(catalog, MARKER_NO_FRAMES));
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct known_frame *frame = catalog_frame(catalog, stack.frames[i]);

        path = extend(catalog, path, stack.frames[i]);
        idle_judge_frame(&judge, frame->role);
        shape = frame->role == ROLE_NONE ? shape : hash_mix(shape, frame->key);
    }
    return (struct entry){.thread = thread,
                          .stack = intern_stack(catalog, path),
                          .shape = shape >> 32,
                          .is_idle = idle_verdict(&judge)};
}

uint32_t catalog_add_entry(struct catalog *catalog, const struct entry *entry)
{
    uint32_t rest = entry->thread << 7 | entry->is_idle << 6 | entry->kind << 3 | (entry->state & 7);

    return hash_intern_index(catalog->entry_ids, hash_pair(entry->stack, rest), catalog->entries, entry);
}

struct stack catalog_read_stack(const struct catalog *catalog, uint32_t entry, GArray *ids)
{
    uint32_t leaf = catalog_stack(catalog, catalog_entry(catalog, entry)->stack)->paths[1], depth = 0;

    for (uint32_t path = leaf; path; path = catalog_path(catalog, path)->parent)
        depth++;
    g_array_set_size(ids, depth - (catalog->by_thread ? ROOT_MARKERS : 0));
    for (uint32_t i = ids->len, path = leaf; i-- > 0; path = catalog_path(catalog, path)->parent)
        g_array_index(ids, frame_id, i) = catalog_path(catalog, path)->frame;
    return (struct stack){(frame_id *)ids->data, ids->len};
}

size_t catalog_size(const struct catalog *catalog)
{
    return 2 * profile_size(catalog->interned) + (size_t)catalog->paths->len * PATH_BYTES +
           (size_t)catalog->entries->len * ENTRY_BYTES + (size_t)catalog->threads->len * THREAD_BYTES;
}
