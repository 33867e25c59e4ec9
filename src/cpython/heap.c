#include "cpython/heap.h"

#include "base/text.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_BASES = 64,
    MAX_TYPES = 1 << 16,
    MAX_SET_SLOTS = 1 << 23,
    SLOTS_PER_ITEM = 256, /* of a set that has shrunk, no more are searched */
    DIGIT_BITS = 30,
    TYPE_MADE_AT_RUN_TIME = 1 << 9,
    TYPE_OF_TYPES_BIT = 31,
};

/* By tp_name. A class statement cannot make a name with a dot. */
static const char *const names_by_kind[] = {
    [KIND_NONE] = " NoneType ",
    [KIND_BOOL] = " bool ",
    [KIND_INT] = " int long ",
    [KIND_FLOAT] = " float ",
    [KIND_COMPLEX] = " complex ",
    [KIND_TEXT] = " str bytes unicode ",
    [KIND_BYTEARRAY] = " bytearray ",
    [KIND_LIST] = " list ",
    [KIND_TUPLE] = " tuple ",
    [KIND_SET] = " set frozenset ",
    [KIND_DICT] = " dict ",
    [KIND_EXCEPTION] = " BaseException exceptions.BaseException ",
    [KIND_TYPE] = " type ",
    [KIND_MODULE] = " module ",
    [KIND_CELL] = " cell ",
    [KIND_FRAME] = " frame ",
    [KIND_FUNCTION] = " function ",
    [KIND_METHOD] = " method instancemethod ",
    [KIND_BUILTIN] = " builtin_function_or_method ",
    [KIND_DESCRIPTOR] = " method_descriptor ",
    [KIND_PARTIAL] = " functools.partial ",
    [KIND_GENERATOR] = " generator coroutine async_generator ",
    [KIND_AWAITABLE] = " coroutine_wrapper async_generator_asend async_generator_athrow anext_awaitable ",
    [KIND_LOCK] = " _thread.lock thread.lock ",
    [KIND_RLOCK] = " _thread.RLock ",
    [KIND_SIMPLE_QUEUE] = " _queue.SimpleQueue ",
    [KIND_FUTURE] = " _asyncio.Future ",
    [KIND_TASK] = " _asyncio.Task ",
    [KIND_TASK_WAKEUP] = " TaskWakeupMethWrapper ",
    [KIND_GREENLET] = " greenlet.greenlet ",
};

struct heap *heap_new(const struct runtime *runtime)
{
    struct view *view = view_new(runtime->process);
    struct heap heap = {runtime,
                        &runtime->layout,
                        view,
                        {&runtime->layout, view},
                        g_hash_table_new_full(NULL, NULL, NULL, g_free)};

    return g_memdup2(&heap, sizeof heap);
}

void heap_free(struct heap *heap)
{
    g_hash_table_unref(heap->types);
    view_free(heap->view);
    g_free(heap);
}

void heap_forget_types(struct heap *heap)
{
    g_hash_table_remove_all(heap->types);
}

void heap_c_string(struct heap *heap, uint64_t address, char text[MAX_C_STRING])
{
    char bytes[MAX_C_STRING] = "";

    for (size_t i = 0; i + 1 < sizeof bytes && (i == 0 || bytes[i - 1]); i++)
        bytes[i] = (char)view_uint(heap->view, address + i, 1);

    g_autofree char *printable = text_printable(bytes);
    const char *end;
    g_strlcpy(text, printable, MAX_C_STRING);
    g_utf8_validate(text, -1, &end);
    text[end - text] = '\0';
}

static bool is_class(struct heap *heap, uint64_t type)
{
    return heap_field(heap, type, heap->layout->type_flags) & TYPE_MADE_AT_RUN_TIME;
}

static enum kind own_kind(struct heap *heap, uint64_t type)
{
    char name[MAX_C_STRING], spaced[MAX_C_STRING + 2];

    heap_c_string(heap, heap_field(heap, type, heap->layout->type_name), name);
    if (is_class(heap, type) && !strchr(name, '.'))
        return KIND_OTHER;
    if (heap->runtime->release.major == 2 && g_str_equal(name, "int"))
        return KIND_SMALL_INT;
    g_snprintf(spaced, sizeof spaced, " %s ", name);
    for (enum kind kind = 0; kind < G_N_ELEMENTS(names_by_kind); kind++)
        if (names_by_kind[kind] && strstr(names_by_kind[kind], spaced))
            return kind;
    return KIND_OTHER;
}

const struct type *heap_type_at(struct heap *heap, uint64_t address)
{
    static const struct type invalid = {.name = "?"};
    const struct layout *layout = heap->layout;
    struct type *type = g_hash_table_lookup(heap->types, (void *)address);

    if (type)
        return type;
    if (!(heap_field(heap, heap_field(heap, address, layout->object_type), layout->type_flags) >>
              TYPE_OF_TYPES_BIT &
          1) ||
        g_hash_table_size(heap->types) == MAX_TYPES)
        return &invalid;
    type = g_new(struct type, 1);
    *type = (struct type){
        .kind = KIND_OTHER, .address = address, .root = address, .is_class = is_class(heap, address)};
    heap_c_string(heap, heap_field(heap, address, layout->type_name), type->name);
    for (int i = 0; i < MAX_BASES && type->root && (type->kind = own_kind(heap, type->root)) == KIND_OTHER;
         i++)
        type->root = heap_field(heap, type->root, layout->type_base);
    g_hash_table_insert(heap->types, (void *)address, type);
    return type;
}

const struct type *heap_type_of(struct heap *heap, uint64_t object)
{
    return heap_type_at(heap, object % WORD ? 0 : heap_field(heap, object, heap->layout->object_type));
}

uint64_t heap_length(struct heap *heap, uint64_t container)
{
    enum kind kind = heap_kind(heap, container);
    const struct layout *layout = heap->layout;

    return heap_field(heap, container,
                      kind == KIND_SET    ? layout->set_used
                      : kind == KIND_DICT ? layout->dict_used
                                          : layout->object_length);
}

static void add_set_items(struct heap *heap, uint64_t set, size_t limit, GArray *items)
{
    uint64_t table = heap_field(heap, set, heap->layout->set_table);
    uint64_t slots =
        MIN(heap_field(heap, set, heap->layout->set_mask) + 1, MIN(limit * SLOTS_PER_ITEM, MAX_SET_SLOTS));
    bool marks_by_hash = heap->runtime->release.major > 2;
    uint64_t entry[2];

    for (uint64_t i = 0; i < slots && items->len < limit &&
                         view_read(heap->view, table + i * sizeof entry, entry, sizeof entry);
         i++) {
        uint64_t key = entry[heap->layout->set_entry_key != 0];

        /* What was removed leaves a dummy behind. */
        if (key && (marks_by_hash ? entry[1] != UINT64_MAX
                                  : !object_text_equals(&heap->objects, key, "<dummy key>")))
            g_array_append_val(items, key);
    }
}

GArray *heap_items(struct heap *heap, uint64_t container, size_t limit)
{
    enum kind kind = heap_kind(heap, container);

    if (kind == KIND_LIST)
        return object_list_items(&heap->objects, container, limit);

    GArray *items = g_array_new(FALSE, FALSE, WORD);
    if (kind == KIND_SET) {
        add_set_items(heap, container, limit, items);
    } else if (kind == KIND_TUPLE) {
        g_array_set_size(items, MIN(heap_length(heap, container), limit));
        if (!view_read(heap->view, container + heap->layout->tuple_items, items->data, items->len * WORD))
            g_array_set_size(items, 0);
    }
    return items;
}

struct integer heap_integer(struct heap *heap, uint64_t object)
{
    enum kind kind = heap_kind(heap, object);
    int64_t head = (int64_t)heap_member(heap, object, 0);
    struct integer integer = {.negative = head < 0};
    uint64_t digits = head < 0 ? -(uint64_t)head : (uint64_t)head;

    if (kind == KIND_SMALL_INT || (kind == KIND_BOOL && heap->runtime->release.major == 2))
        return (struct integer){digits, 64, head < 0};
    if (kind != KIND_INT && kind != KIND_BOOL)
        return (struct integer){0};
    if (has(heap->layout->int_tag)) { /* the count of digits, above three bits of sign and flags */
        digits = (uint64_t)head >> 3;
        integer.negative = (head & 3) == 2;
    }
    for (uint64_t i = digits; i-- > 0 && integer.bits <= 128;) {
        uint32_t digit = view_int(heap->view, object + heap->layout->object_size + WORD + i * sizeof digit);

        if (i + 1 == digits)
            integer.bits = i * DIGIT_BITS + g_bit_storage(digit);
        integer.magnitude = integer.magnitude << DIGIT_BITS | digit;
    }
    return integer;
}

uint64_t heap_module(struct heap *heap, uint64_t interpreter, const char *name)
{
    uint64_t sys = heap_field(heap, interpreter, heap->layout->interpreter_sys);

    return object_dict_get(&heap->objects, object_dict_get(&heap->objects, sys, "modules"), name);
}
