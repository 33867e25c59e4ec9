#include "cpython/variables.h"

#include "base/cursor.h"

enum {
    WORD = sizeof(uint64_t),
    CODE_UNIT = 2,
    MAX_SLOTS = 4096,
    MAX_BLOCKS = 20,
    MAX_HANDLER_TABLE = 1 << 16,
    MAX_HANDLERS = 4096,
    CODE_STAR_ARGUMENTS = 0x4 | 0x8,
    VARIABLE_IN_CELL = 0x40 | 0x80,
};

static uint64_t slot_at(struct heap *heap, uint64_t address)
{
    uint64_t reference = view_word(heap->view, address);

    return (reference & REFERENCE_TAGS) == REFERENCE_TAGS ? 0 : reference & ~(uint64_t)REFERENCE_TAGS;
}

static uint64_t slot(struct heap *heap, uint64_t frame, uint64_t index)
{
    return slot_at(heap, frame + heap->layout->frame_locals + index * WORD);
}

static uint32_t code_number(struct heap *heap, uint64_t code, int32_t field)
{
    return (uint32_t)heap_field(heap, code, field);
}

/* One for each slot below the stack. Up to 3.10, those from `plain` on are cells. */
static GArray *variable_names(struct heap *heap, uint64_t code, guint *plain)
{
    const struct layout *layout = heap->layout;
    const int32_t cells[] = {layout->code_cells, layout->code_free_cells};
    GArray *names = heap_items(heap, heap_field(heap, code, layout->code_variables), MAX_SLOTS);

    *plain = names->len;
    for (size_t i = 0; i < G_N_ELEMENTS(cells) && *plain < MAX_SLOTS; i++) {
        g_autoptr(GArray) more = heap_items(heap, heap_field(heap, code, cells[i]), MAX_SLOTS);

        g_array_append_vals(names, more->data, more->len);
    }
    return names;
}

GArray *frame_variables(struct heap *heap, struct frame_place place)
{
    const struct layout *layout = heap->layout;
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(struct variable));
    guint plain;
    g_autoptr(GArray) names = variable_names(heap, place.code, &plain);
    uint64_t kinds = heap_field(heap, place.code, layout->code_variable_kinds);
    guint arguments =
        code_number(heap, place.code, layout->code_argument_count) +
        code_number(heap, place.code, layout->code_keyword_count) +
        __builtin_popcount(code_number(heap, place.code, layout->code_flags) & CODE_STAR_ARGUMENTS);

    for (guint i = 0; i < names->len; i++) {
        struct variable variable = {word_in(names, i), slot(heap, place.frame, i), i < arguments};
        bool in_cell =
            kinds ? view_uint(heap->view, kinds + layout->bytes_data + i, 1) & VARIABLE_IN_CELL : i >= plain;

        /* Up to 3.10 an argument that is also a cell has two slots. Names are interned. */
        for (guint j = plain; i < arguments && j < names->len; j++)
            if (word_in(names, j) == variable.name) {
                variable.value = slot(heap, place.frame, j);
                g_array_index(names, uint64_t, j) = 0;
                in_cell = true;
            }
        if (in_cell && heap_kind(heap, variable.value) == KIND_CELL)
            variable.value = heap_member(heap, variable.value, 0);
        if (variable.name && variable.value)
            g_array_append_val(variables, variable);
    }
    return variables;
}

uint64_t frame_variable(struct heap *heap, struct frame_place place, const char *name)
{
    g_autoptr(GArray) variables = frame_variables(heap, place);

    for (guint i = 0; i < variables->len; i++)
        if (object_text_equals(&heap->objects, g_array_index(variables, struct variable, i).name, name))
            return g_array_index(variables, struct variable, i).value;
    return 0;
}

static guint stack_base(struct heap *heap, uint64_t code)
{
    guint plain;
    g_autoptr(GArray) names = variable_names(heap, code, &plain);

    return names->len;
}

GArray *frame_slots(struct heap *heap, struct frame_place place)
{
    GArray *slots = g_array_new(FALSE, FALSE, WORD);
    guint count = stack_base(heap, place.code) +
                  MIN(code_number(heap, place.code, heap->layout->code_stack_size), MAX_SLOTS);

    for (guint i = 0; i < count; i++) {
        uint64_t value = slot(heap, place.frame, i);

        g_array_append_val(slots, value);
    }
    return slots;
}

/* Six bits a byte, the highest first. */
static uint32_t take_number(struct cursor *table)
{
    uint32_t number = 0, byte;

    do {
        byte = cursor_uint(table, 1);
        number = number << 6 | (byte & 63);
    } while (byte & 64);
    return number;
}

/* A running frame does not record the top of its stack. But what its innermost handler would keep is in use.
 */
static uint32_t protected_depth(struct heap *heap, struct frame_place place)
{
    const struct layout *layout = heap->layout;
    struct contents handlers;

    if (has(layout->frame_block_count)) {
        int blocks = view_int(heap->view, place.frame + layout->frame_block_count);

        return blocks > 0 && blocks <= MAX_BLOCKS
                   ? view_int(heap->view,
                              place.frame + layout->frame_block_level + (blocks - 1) * layout->block_size)
                   : 0;
    }
    if (!object_contents(&heap->objects, heap_field(heap, place.code, layout->code_handlers), &handlers) ||
        handlers.size > MAX_HANDLER_TABLE)
        return 0;

    g_autofree void *bytes = g_malloc(handlers.size);
    struct cursor table =
        cursor_over(bytes, view_read(heap->view, handlers.address, bytes, handlers.size) ? handlers.size : 0);
    while (cursor_left(&table)) {
        uint32_t start = take_number(&table), length = take_number(&table);

        take_number(&table); /* the handler's place */
        uint32_t depth = take_number(&table) >> 1;
        if ((uint32_t)place.lasti / CODE_UNIT - start < length)
            return depth;
    }
    return 0;
}

static bool is_exit_function(struct heap *heap, uint64_t function)
{
    uint64_t code = heap_kind(heap, function) == KIND_FUNCTION
                        ? heap_field(heap, function, heap->layout->function_code)
                        : 0;
    g_autofree char *name = object_text(&heap->objects, heap_field(heap, code, heap->layout->code_name));

    return name && g_str_has_suffix(name, "__exit__");
}

/* A `with` keeps a bound __exit__ on the stack; from 3.14, the unbound one and then its object. */
static uint64_t manager_at(struct heap *heap, uint64_t frame, uint64_t index)
{
    uint64_t method = slot(heap, frame, index);
    enum kind kind = heap_kind(heap, method);
    char name[MAX_C_STRING];

    if (is_exit_function(heap, method) ||
        (kind == KIND_DESCRIPTOR &&
         object_text_equals(&heap->objects, heap_field(heap, method, heap->layout->descriptor_name),
                            "__exit__")))
        return slot(heap, frame, index + 1);
    if (kind == KIND_METHOD && is_exit_function(heap, heap_member(heap, method, 0))) /* im_func */
        return heap_field(heap, method, heap->layout->method_self);
    if (kind != KIND_BUILTIN)
        return 0;
    heap_c_string(heap, heap_field(heap, heap_member(heap, method, 0), 0), name); /* m_ml->ml_name */
    return g_str_equal(name, "__exit__") ? heap_field(heap, method, heap->layout->builtin_self) : 0;
}

GArray *frame_managers(struct heap *heap, struct frame_place place)
{
    GArray *managers = g_array_new(FALSE, FALSE, WORD);
    uint32_t depth = protected_depth(heap, place);
    guint base = depth ? stack_base(heap, place.code) : 0;

    for (uint32_t i = 0; i < MIN(depth, MAX_SLOTS); i++) {
        uint64_t manager = manager_at(heap, place.frame, base + i);

        if (manager)
            g_array_append_val(managers, manager);
    }
    return managers;
}

uint64_t frame_of_generator(struct heap *heap, uint64_t generator)
{
    if (heap_kind(heap, generator) != KIND_GENERATOR)
        return 0;
    return has(heap->layout->generator_state) ? generator + heap->layout->generator_frame
                                              : heap_field(heap, generator, heap->layout->generator_frame);
}

uint64_t frame_top_value(struct heap *heap, uint64_t frame)
{
    const struct layout *layout = heap->layout;
    uint64_t base = frame + layout->frame_locals, top;

    if (has(layout->frame_stack_index)) {
        top = base + (int64_t)view_int(heap->view, frame + layout->frame_stack_index) * WORD;
    } else if (has(layout->frame_stack_depth)) {
        base += stack_base(heap, heap_field(heap, frame, layout->frame_code)) * WORD;
        top = base + (int64_t)view_int(heap->view, frame + layout->frame_stack_depth) * WORD;
    } else {
        top = heap_field(heap, frame, MAX(layout->frame_stack_pointer, layout->frame_stack_top));
    }

    /* From 3.15 an iterator has a second slot, with an index or nothing. */
    uint64_t value = top > base ? slot_at(heap, top - WORD) : 0;
    return !value && top > base + WORD && has(layout->frame_stack_pointer) ? slot_at(heap, top - 2 * WORD)
                                                                           : value;
}

uint64_t thread_handled_exception(struct heap *heap, uint64_t state)
{
    const struct layout *layout = heap->layout;
    uint64_t exception = heap_field(heap, state, layout->thread_exception);
    uint64_t handler = heap_field(heap, state, layout->thread_handlers);

    for (int i = 0; i < MAX_HANDLERS && handler && heap_kind(heap, exception) != KIND_EXCEPTION; i++) {
        exception = heap_field(heap, handler, layout->handler_exception);
        handler = heap_field(heap, handler, layout->handler_previous);
    }
    return heap_kind(heap, exception) == KIND_EXCEPTION ? exception : 0;
}
