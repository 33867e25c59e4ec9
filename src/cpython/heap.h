/* Objects by their types. As in objects.h, a wrong address gives an empty result. */
#pragma once

#include "cpython/objects.h"
#include "cpython/runtime.h"

/* The built-in type that a type is or derives from, of those that we read. */
enum kind {
    KIND_INVALID, /* not an object */
    KIND_OTHER,
    KIND_NONE,
    KIND_BOOL,
    KIND_INT,
    KIND_SMALL_INT, /* Python 2's int */
    KIND_FLOAT,
    KIND_COMPLEX,
    KIND_TEXT, /* str or bytes */
    KIND_BYTEARRAY,
    KIND_LIST,
    KIND_TUPLE,
    KIND_SET,
    KIND_DICT,
    KIND_EXCEPTION,
    KIND_TYPE,
    KIND_MODULE,
    KIND_CELL,
    KIND_FRAME,
    KIND_FUNCTION,
    KIND_METHOD,
    KIND_BUILTIN,
    KIND_DESCRIPTOR,
    KIND_PARTIAL,
    KIND_GENERATOR, /* coroutines too */
    KIND_AWAITABLE, /* a wrapper of one of those */
    KIND_LOCK,
    KIND_RLOCK,
    KIND_SIMPLE_QUEUE,
    KIND_FUTURE,
    KIND_TASK,
    KIND_TASK_WAKEUP,
    KIND_GREENLET,
};

enum {
    MAX_C_STRING = 100
};

struct type {
    char name[MAX_C_STRING]; /* printable */
    enum kind kind;
    uint64_t address;
    uint64_t root; /* the type that gives it its kind */
    bool is_class; /* it was made at run time */
};

struct heap {
    const struct runtime *runtime;
    const struct layout *layout;
    struct view *view; /* clear it to see the target as it is now */
    struct objects objects;
    GHashTable *types;
};

struct heap *heap_new(const struct runtime *runtime);
void heap_free(struct heap *heap);

/* Never NULL. Valid until heap_forget_types(). */
const struct type *heap_type_at(struct heap *heap, uint64_t type);
const struct type *heap_type_of(struct heap *heap, uint64_t object);
void heap_forget_types(struct heap *heap);

static inline enum kind heap_kind(struct heap *heap, uint64_t object)
{
    return heap_type_of(heap, object)->kind;
}

/* The word at an offset; 0 if there is no such object or field. */
static inline uint64_t heap_field(struct heap *heap, uint64_t object, int32_t offset)
{
    return object && has(offset) ? view_word(heap->view, object + offset) : 0;
}

/* The word that many after an object's header. */
static inline uint64_t heap_member(struct heap *heap, uint64_t object, int index)
{
    return heap_field(heap, object, heap->layout->object_size + index * (int)sizeof(uint64_t));
}

static inline uint64_t heap_attribute(struct heap *heap, uint64_t object, const char *name)
{
    return object_attribute(&heap->objects, object, name);
}

static inline uint64_t word_in(const GArray *words, guint index)
{
    return g_array_index(words, uint64_t, index);
}

void heap_c_string(struct heap *heap, uint64_t address, char text[MAX_C_STRING]);

/* Of a list, tuple, set or dict. */
uint64_t heap_length(struct heap *heap, uint64_t container);

/* The first `limit` items of a list, tuple or set, as uint64_t. */
GArray *heap_items(struct heap *heap, uint64_t container, size_t limit);

struct integer {
    unsigned __int128 magnitude; /* only if `bits` is at most 128 */
    uint64_t bits;
    bool negative;
};

/* Zero for anything but an int. */
struct integer heap_integer(struct heap *heap, uint64_t object);

/* An entry of the interpreter's sys.modules, or 0. */
uint64_t heap_module(struct heap *heap, uint64_t interpreter, const char *name);
