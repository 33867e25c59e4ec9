/* Everything that the view has seen, each thing once: frames, threads, and stacks as paths in a tree.
 * It only grows, so its ids stay valid for all who hold it. */
#pragma once

#include "profile/time_kind.h"

struct known_frame {
    const struct frame *frame;
    const char *label;    /* safe to print: its name, then " (place)" if it has one */
    uint32_t name_length; /* in bytes */
    frame_id function;    /* the same at its function's first line */
    uint64_t key;         /* never 0, and the same in every catalog */
    uint8_t role;         /* enum idle_role */
};

/* Path 0 is the empty stack. A path comes after its parent. */
struct path {
    uint32_t parent;
    frame_id frame;
    uint32_t by_function; /* the same path, through functions in place of lines */
};

/* A path at whose end there were samples. Each array is by function, then by line. */
struct known_stack {
    uint32_t paths[2];
    frame_id leaves[2];
};

struct known_thread {
    int pid, tid;
    char *name; /* the latest */
};

/* Samples that are all alike. */
struct entry {
    uint32_t thread, stack;
    uint32_t shape; /* a hash of its Python frames */
    uint8_t state;  /* STATE_ bits */
    uint8_t kind;   /* enum time_kind, for when it runs */
    bool is_idle;   /* for when it sleeps */
};

struct catalog {
    GArray *frames, *paths, *stacks, *threads, *entries;
    bool by_thread; /* paths start with two markers: process and thread */
    /* Its own. */
    struct profile *interned;
    GStringChunk *labels;
    GHashTable *path_ids, *stack_ids, *thread_ids, *entry_ids;
};

struct catalog *catalog_new(bool by_thread);
struct catalog *catalog_ref(struct catalog *catalog);
void catalog_unref(struct catalog *catalog);

frame_id catalog_add_frame(struct catalog *catalog, const struct frame *frame);
frame_id catalog_add_marker(struct catalog *catalog, const char *name);
uint32_t catalog_add_thread(struct catalog *catalog, const struct profile_thread *thread);

/* An entry with the id, shape and idleness of a stack of the catalog's frames. */
struct entry catalog_add_stack(struct catalog *catalog, uint32_t thread, struct stack stack);
uint32_t catalog_add_entry(struct catalog *catalog, const struct entry *entry);

/* The frames of an entry without those two markers, held in `ids`. */
struct stack catalog_read_stack(const struct catalog *catalog, uint32_t entry, GArray *ids);

/* Roughly its bytes, and those of the counts that go with it. */
size_t catalog_size(const struct catalog *catalog);

#define catalog_frame(catalog, id) (&g_array_index((catalog)->frames, struct known_frame, id))
#define catalog_path(catalog, id) (&g_array_index((catalog)->paths, struct path, id))
#define catalog_stack(catalog, id) (&g_array_index((catalog)->stacks, struct known_stack, id))
#define catalog_thread(catalog, id) (&g_array_index((catalog)->threads, struct known_thread, id))
#define catalog_entry(catalog, id) (&g_array_index((catalog)->entries, struct entry, id))
