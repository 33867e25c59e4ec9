#include "cpython/locks.h"

#include "base/text.h"

/* No header has these. */
enum {
    WORD = sizeof(uint64_t),
    /* From 3.13 a thread sleeps on a semaphore on its own stack, which follows the address that it waits for.
     */
    PARKING_REACH = 4096,
    /* In a ThreadHandle, back from the event that is set at the thread's end. */
    HANDLE_IDENT = 25,
    HANDLE_STATE = 5,
    HANDLE_RUNNING = 3,
    MAX_NAMES = 2048,
};

struct locks {
    struct heap *heap;
    GHashTable *threads;   /* the pthread_t of each */
    GHashTable *sentinels; /* the same, by the lock that each releases at its end */
    GHashTable *names;
    bool searched_symbols;
    uint64_t import_lock, import_owner; /* static variables, up to 3.11 */
};

struct locks *locks_new(struct heap *heap, const GArray *states)
{
    struct locks *locks = g_new0(struct locks, 1);

    locks->heap = heap;
    locks->threads = g_hash_table_new(NULL, NULL);
    locks->sentinels = g_hash_table_new(NULL, NULL);
    locks->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < states->len; i++) {
        const struct thread_state *state = &g_array_index(states, struct thread_state, i);
        uint64_t reference = heap_field(heap, state->address, heap->layout->thread_sentinel);

        g_hash_table_add(locks->threads, (void *)state->pthread);
        g_hash_table_insert(locks->sentinels, (void *)heap_member(heap, reference, 0),
                            (void *)state->pthread);
    }
    return locks;
}

void locks_free(struct locks *locks)
{
    g_hash_table_unref(locks->names);
    g_hash_table_unref(locks->sentinels);
    g_hash_table_unref(locks->threads);
    g_free(locks);
}

static bool is_lock(enum kind kind)
{
    return kind == KIND_LOCK || kind == KIND_RLOCK || kind == KIND_SIMPLE_QUEUE;
}

/* Up to 3.13 a lock's first member points to a semaphore. The frame that calls it has it or its method. */
static uint64_t find_by_semaphore(struct heap *heap, const struct sleeper *sleeper)
{
    g_autoptr(GArray) slots = frame_slots(heap, sleeper->frames[0]);

    for (guint i = slots->len; i-- > 0;) {
        uint64_t object = word_in(slots, i);

        if (heap_kind(heap, object) == KIND_BUILTIN)
            object = heap_field(heap, object, heap->layout->builtin_self);
        if (is_lock(heap_kind(heap, object)) && heap_member(heap, object, 0) == sleeper->futex)
            return object;
    }
    return 0;
}

/* Python 2 gives the same attributes private names. */
static uint64_t attribute(struct heap *heap, uint64_t object, const char *name, const char *old_name)
{
    return heap_attribute(heap, object, heap->runtime->release.major == 2 ? old_name : name);
}

static uint64_t ident_of(struct heap *heap, uint64_t number)
{
    return (uint64_t)heap_integer(heap, number).magnitude;
}

static bool is_function(struct heap *heap, struct frame_place place, const char *name, const char *file)
{
    g_autofree char *own_name =
        object_text(&heap->objects, heap_field(heap, place.code, heap->layout->code_name));
    const char *dot = own_name ? strrchr(own_name, '.') : NULL;

    if (g_strcmp0(dot ? dot + 1 : own_name, name) != 0)
        return false;

    g_autofree char *own_file =
        object_text(&heap->objects, heap_field(heap, place.code, heap->layout->code_file));
    return own_file && strstr(own_file, file);
}

/* Much is built in Python on a plain lock. */
static struct lock explain_plain(struct locks *locks, const struct sleeper *sleeper, uint64_t lock)
{
    struct heap *heap = locks->heap;
    const struct frame_place *frames = sleeper->frames;
    uint64_t joined = (uint64_t)g_hash_table_lookup(locks->sentinels, (void *)lock);
    uint64_t self = frame_variable(heap, frames[0], "self");

    if (joined)
        return (struct lock){LOCK_JOIN, lock, .owner = joined};
    if (is_function(heap, frames[0], "wait", "threading.py") &&
        frame_variable(heap, frames[0], "waiter") == lock) {
        if (is_function(heap, frames[1], "join", "threading.py"))
            joined = ident_of(
                heap, heap_attribute(heap, frame_variable(heap, frames[1], "self"), "_Thread__ident"));
        return (struct lock){joined ? LOCK_JOIN : LOCK_CONDITION, self, joined,
                             .inner = attribute(heap, self, "_lock", "_Condition__lock")};
    }
    if (is_function(heap, frames[0], "acquire", "importlib") && heap_attribute(heap, self, "wakeup") == lock)
        return (struct lock){LOCK_IMPORT, self, ident_of(heap, heap_attribute(heap, self, "owner")),
                             .module = heap_attribute(heap, self, "name")};
    if (g_str_equal(heap_type_of(heap, self)->name, "_RLock") &&
        attribute(heap, self, "_block", "_RLock__block") == lock)
        return (struct lock){LOCK_RECURSIVE, self,
                             .owner = ident_of(heap, attribute(heap, self, "_owner", "_RLock__owner"))};
    return (struct lock){LOCK_PLAIN, .address = lock};
}

static struct lock explain_import_lock(struct locks *locks, const struct sleeper *sleeper, uint64_t parked)
{
    struct heap *heap = locks->heap;
    uint64_t lock = sleeper->interpreter + heap->layout->interpreter_import_lock, owner = lock + WORD;

    if (!has(heap->layout->interpreter_import_lock)) {
        if (!locks->searched_symbols) {
            locks->import_lock = binary_symbol(heap->runtime->binary, "import_lock");
            locks->import_owner = binary_symbol(heap->runtime->binary, "import_lock_thread");
            locks->searched_symbols = true;
        }
        lock = locks->import_lock;
        owner = locks->import_owner;
    }
    if (!lock || (parked != lock && view_word(heap->view, lock) != sleeper->futex))
        return (struct lock){0};
    owner = heap_field(heap, owner, 0);
    return (struct lock){LOCK_IMPORT, lock, .owner = owner == UINT64_MAX ? 0 : owner};
}

struct lock locks_identify(struct locks *locks, const struct sleeper *sleeper)
{
    struct heap *heap = locks->heap;
    uint64_t parked =
        sleeper->futex - sleeper->sp < PARKING_REACH ? view_word(heap->view, sleeper->futex - WORD) : 0;
    uint64_t object = parked ? parked - heap->layout->object_size : find_by_semaphore(heap, sleeper);

    switch (heap_kind(heap, object)) {
    case KIND_LOCK:
        return explain_plain(locks, sleeper, object);
    case KIND_RLOCK:
        return (struct lock){LOCK_RECURSIVE, object, .owner = heap_member(heap, object, 1)};
    case KIND_SIMPLE_QUEUE:
        return (struct lock){LOCK_QUEUE, .address = object};
    default:
        break;
    }

    uint64_t joined = parked ? view_word(heap->view, parked - HANDLE_IDENT) : 0;
    if (joined && g_hash_table_contains(locks->threads, (void *)joined) &&
        view_int(heap->view, parked - HANDLE_STATE) == HANDLE_RUNNING)
        return (struct lock){LOCK_JOIN, parked - HANDLE_IDENT, .owner = joined};
    return explain_import_lock(locks, sleeper, parked);
}

/* Takes the entries. */
static char *key_of(struct heap *heap, GArray *entries, uint64_t value)
{
    uint64_t key = 0;

    for (guint i = 0; i < entries->len && !key; i++)
        if (g_array_index(entries, struct dict_entry, i).value == value)
            key = g_array_index(entries, struct dict_entry, i).key;
    g_array_unref(entries);
    return object_text(&heap->objects, key);
}

static char *name_in_frame(struct heap *heap, struct frame_place place, uint64_t lock, uint64_t *local)
{
    uint64_t globals = heap_field(heap, place.frame, heap->layout->frame_globals);
    char *name = key_of(heap, object_dict_entries(&heap->objects, globals, MAX_NAMES), lock);
    g_autoptr(GArray) variables = frame_variables(heap, place);

    for (guint i = 0; i < variables->len && !name; i++) {
        const struct variable *variable = &g_array_index(variables, struct variable, i);
        g_autofree char *member =
            key_of(heap, object_attributes(&heap->objects, variable->value, MAX_NAMES), lock);

        if (member)
            name = g_strdup_printf("%s.%s", heap_type_of(heap, variable->value)->name, member);
        else if (variable->value == lock && !*local &&
                 !object_text_equals(&heap->objects, variable->name, "self"))
            *local = variable->name;
    }
    return name;
}

const char *locks_name(struct locks *locks, const struct sleeper *sleeper, uint64_t lock)
{
    g_autofree char *name = NULL;
    uint64_t local = 0;
    void *known;

    if (g_hash_table_lookup_extended(locks->names, (void *)lock, NULL, &known))
        return known;
    for (int i = 0; i < LOCK_FRAMES && sleeper->frames[i].frame && !name; i++)
        name = name_in_frame(locks->heap, sleeper->frames[i], lock, &local);
    if (!name)
        name = object_text(&locks->heap->objects, local);
    known = name ? text_printable(name) : NULL;
    g_hash_table_insert(locks->names, (void *)lock, known);
    return known;
}
