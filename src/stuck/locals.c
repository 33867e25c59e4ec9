#include "stuck/locals.h"

#include "base/clock.h"
#include "base/text.h"
#include "cpython/secrets.h"
#include "cpython/values.h"
#include "stuck/waits.h"

#define HOLD_TIME (300 * NS_PER_US)
#define COPY_LIFETIME (2 * NS_PER_MS)

enum {
    ALWAYS_READ = 3 /* variables of a frame, on however slow a machine */
};

struct known_frame {
    uint64_t code, position;
    GArray *locals; /* NULL if it had moved on */
};

struct locals {
    struct heap *heaps[2]; /* each copies the pages that it needs at a time of its own */
    int64_t cleared_at;
    bool mask;
    GHashTable *frames;     /* by address */
    GHashTable *exceptions; /* by thread; may be NULL */
};

static void local_clear(void *data)
{
    struct local *local = data;

    g_free(local->name);
    g_free(local->type);
    g_free(local->value);
}

static void known_frame_free(void *known)
{
    g_clear_pointer(&((struct known_frame *)known)->locals, g_array_unref);
    g_free(known);
}

struct locals *locals_new(const struct runtime *runtime, bool mask)
{
    struct locals locals = {
        .heaps = {heap_new(runtime), heap_new(runtime)},
        .mask = mask,
        .frames = g_hash_table_new_full(NULL, NULL, NULL, known_frame_free),
        .exceptions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };

    return g_memdup2(&locals, sizeof locals);
}

void locals_free(struct locals *locals)
{
    g_hash_table_unref(locals->exceptions);
    g_hash_table_unref(locals->frames);
    heap_free(locals->heaps[0]);
    heap_free(locals->heaps[1]);
    g_free(locals);
}

void locals_forget(struct locals *locals)
{
    g_hash_table_remove_all(locals->exceptions);
    g_hash_table_remove_all(locals->frames);
}

static void renew_copies(struct locals *locals, int64_t age)
{
    if (clock_now() - locals->cleared_at < age)
        return;
    view_clear(locals->heaps[0]->view);
    view_clear(locals->heaps[1]->view);
    locals->cleared_at = clock_now();
}

static bool is_in_place(struct heap *heap, const struct raw_frame *frame)
{
    struct raw_frame now = raw_frame_read(heap->layout, heap->view, frame->address);

    return now.code_address == frame->code_address && now.position == frame->position;
}

/* NULL if the frame has moved on. Past the deadline, a variable gets only its name. */
static GArray *read_variables(struct heap *heap, const struct raw_frame *frame, bool mask, int64_t deadline)
{
    if (!is_in_place(heap, frame))
        return NULL;

    g_autoptr(GArray) variables = frame_variables(heap, place_of(frame));
    GArray *read = g_array_sized_new(FALSE, FALSE, sizeof(struct local), variables->len);
    g_array_set_clear_func(read, local_clear);
    for (guint i = 0; i < variables->len; i++) {
        const struct variable *variable = &g_array_index(variables, struct variable, i);
        g_autofree char *name = object_text(&heap->objects, variable->name);
        struct local local = {text_printable(name ?: "?"), .is_argument = variable->is_argument};

        if (i < ALWAYS_READ || clock_now() < deadline) {
            local.type = g_strdup(heap_type_of(heap, variable->value)->name);
            local.value = mask && (!name || secret_is_named(name)) ? g_strdup(SECRET_MASK)
                                                                   : value_text(heap, variable->value, mask);
        }
        g_array_append_val(read, local);
    }
    return read;
}

static const struct local *find_local(const GArray *all, const char *name, guint likely)
{
    for (guint i = 0; all && i < all->len; i++) {
        const struct local *local = &g_array_index(all, struct local, (likely + i) % all->len);

        if (g_str_equal(local->name, name))
            return local;
    }
    return NULL;
}

/* Other threads may change an object while it is copied. A value counts if two copies agree on it. */
static GArray *read_twice(struct locals *locals, const struct raw_frame *frame, int64_t deadline)
{
    GArray *first = read_variables(locals->heaps[0], frame, locals->mask, deadline);
    g_autoptr(GArray) second = first ? read_variables(locals->heaps[1], frame, locals->mask, deadline) : NULL;

    if (!second)
        g_clear_pointer(&first, g_array_unref);
    for (guint i = 0; first && i < first->len; i++) {
        struct local *local = &g_array_index(first, struct local, i);
        const struct local *again = find_local(second, local->name, i);

        if (!again || g_strcmp0(again->value, local->value) != 0)
            g_clear_pointer(&local->value, g_free);
    }
    return first;
}

static struct known_frame *remember(struct locals *locals, const struct raw_frame *frame, GArray *read)
{
    struct known_frame *known = g_new(struct known_frame, 1);

    *known = (struct known_frame){frame->code_address, frame->position, read};
    g_hash_table_insert(locals->frames, (void *)frame->address, known);
    return known;
}

static char *read_exception(struct locals *locals, const struct observed_thread *thread)
{
    uint64_t state = g_array_index(thread->python.states, struct thread_state, 0).address;
    uint64_t exception = thread_handled_exception(locals->heaps[0], state);

    if (!exception || thread_handled_exception(locals->heaps[1], state) != exception)
        return NULL;

    g_autofree char *first = value_text(locals->heaps[0], exception, locals->mask);
    g_autofree char *second = value_text(locals->heaps[1], exception, locals->mask);
    return g_strdup(g_str_equal(first, second) ? first : VALUE_CHANGING);
}

void locals_read_held(void *data, struct observer *observer, struct observed_thread *thread)
{
    struct locals *locals = data;
    const struct raw_stack *stack = &thread->python.stack;
    bool all_stand_still = stack->holds_gil && !layout_is_free_threaded(&observer->runtime->layout);
    int64_t deadline = clock_now() + HOLD_TIME;

    if (!stack->frames->len)
        return;
    renew_copies(locals, 0);
    g_hash_table_insert(locals->exceptions, thread, read_exception(locals, thread));
    for (guint i = 0; i < stack->frames->len && (i == 0 || clock_now() < deadline); i++) {
        const struct raw_frame *frame = raw_frame_at(stack, i);
        GArray *read = all_stand_still ? read_variables(locals->heaps[0], frame, locals->mask, deadline)
                                       : read_twice(locals, frame, deadline);

        if (read)
            remember(locals, frame, read);
    }
    locals->cleared_at = 0;
}

/* Gives the variables that have no value yet another chance. */
static void complete(struct locals *locals, const struct raw_frame *frame, GArray *known, bool may_read)
{
    g_autoptr(GArray) again = NULL;

    for (guint i = 0; known && i < known->len; i++) {
        struct local *local = &g_array_index(known, struct local, i);

        if (local->value)
            continue;
        if (may_read) {
            renew_copies(locals, 0);
            again = read_twice(locals, frame, INT64_MAX);
            may_read = false;
        }

        const struct local *later = find_local(again, local->name, i);
        bool is_known = later && later->value;
        g_free(local->type);
        local->type = is_known ? g_strdup(later->type) : NULL;
        local->value = g_strdup(is_known ? later->value : VALUE_CHANGING);
    }
}

static const GArray *settle(struct locals *locals, const struct raw_frame *frame, bool may_read)
{
    struct known_frame *known = g_hash_table_lookup(locals->frames, (void *)frame->address);

    if (!known || known->code != frame->code_address || known->position != frame->position) {
        renew_copies(locals, COPY_LIFETIME);
        known = remember(locals, frame, may_read ? read_twice(locals, frame, INT64_MAX) : NULL);
    }
    complete(locals, frame, known->locals, may_read);
    return known->locals;
}

const GArray *locals_of(struct locals *locals, const struct raw_frame *frame)
{
    return settle(locals, frame, true);
}

char *locals_read_thread(struct locals *locals, const struct observed_thread *thread)
{
    const struct raw_stack *stack = &thread->python.stack;
    /* A frame that is executing frees and makes objects so fast that two copies can be wrong alike. */
    bool is_executing =
        thread->activity.running && stack->holds_gil && !locals->heaps[0]->runtime->process->core;
    void *exception;

    for (guint i = 0; i < stack->frames->len; i++)
        settle(locals, raw_frame_at(stack, i), i > 0 || !is_executing);
    if (g_hash_table_steal_extended(locals->exceptions, thread, NULL, &exception))
        return exception;
    return stack->frames->len && !is_executing && is_in_place(locals->heaps[0], raw_frame_at(stack, 0))
               ? read_exception(locals, thread)
               : NULL;
}
