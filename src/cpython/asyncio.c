#include "cpython/asyncio.h"

#include "base/order.h"
#include "cpython/unnamed.h"
#include "cpython/variables.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_TASKS = 1 << 20,
    MAX_LOOPS = 1024,
    MAX_AWAITS = 4096,
    MAX_WRAPPERS = 8,
    MAX_CALLBACKS = 1 << 16,
    MAX_FUTURES = 64, /* between a task and those that await it */
    MAX_CELLS = 16,
    MAX_OFFSET = 1 << 24,
    /* Members of every future, from 3.7 on. */
    FUTURE_CALLBACK = 1,
    FUTURE_MORE_CALLBACKS = 3,
};

/* No header has the struct of a task. Up to 3.13 these hold, if its size is right; they count from the end of
 * the object's header. Its name follows its coroutine. It grew during 3.10. */
static const struct {
    int minor, size, state, coroutine;
} task_layouts[] = {
    {8, 128, 56, 96},   {9, 168, 64, 136},  {10, 168, 64, 136}, {10, 176, 72, 144},
    {11, 160, 72, 120}, {12, 160, 72, 120}, {13, 128, 80, 104},
};

/* From 3.14, the section .AsyncioDebug. */
struct published {
    uint64_t task_size, name, awaited_by, is_task, awaited_by_is_set, coroutine, node;
    uint64_t interpreter_size, interpreter_tasks;
    uint64_t thread_size, running_loop, running_task, thread_tasks;
};

struct asyncio {
    struct heap *heap;
    uint64_t interpreter;
    uint64_t weak_tasks, eager_tasks, current_tasks; /* two sets and a dict of asyncio.tasks */
    int32_t state, coroutine, name;                  /* in a task that is written in C */
    struct published published;                      /* zeros if it is not */
};

/* A file that is gone has no names of sections. Then the two sizes in the section give it away. */
static uint64_t section_in(const struct runtime *runtime, const struct binary *binary, uint64_t task_size)
{
    if (binary && binary->image)
        return unnamed_find_pair(runtime->process, binary, task_size,
                                 offsetof(struct published, interpreter_size),
                                 runtime->layout.interpreter_size);
    return binary ? binary_section(binary, ".AsyncioDebug", NULL) : 0;
}

static uint64_t find_section(const struct runtime *runtime, uint64_t task_size)
{
    g_autoptr(Maps) maps = maps_read(runtime->process);
    uint64_t address = 0;

    for (size_t i = 0; !address && i < maps->count; i++)
        if (maps->mappings[i].executable && strstr(maps->mappings[i].path, "/_asyncio.")) {
            g_autoptr(Binary) binary = binary_open_or_copy(runtime->process, maps, &maps->mappings[i]);

            address = section_in(runtime, binary, task_size);
        }
    return address ?: section_in(runtime, runtime->binary, task_size);
}

static void find_task_layout(struct asyncio *asyncio, uint64_t type)
{
    struct heap *heap = asyncio->heap;
    int32_t header = heap->layout->object_size;
    uint64_t size = heap_field(heap, type, heap->layout->type_basic_size);
    struct published published;

    asyncio->state = asyncio->coroutine = asyncio->name = NO_FIELD;
    for (size_t i = 0; i < G_N_ELEMENTS(task_layouts); i++)
        if (task_layouts[i].minor == heap->runtime->release.minor &&
            (uint64_t)task_layouts[i].size + header == size) {
            asyncio->state = header + task_layouts[i].state;
            asyncio->coroutine = header + task_layouts[i].coroutine;
            asyncio->name = asyncio->coroutine + WORD;
            return;
        }
    if (!view_read(heap->view, find_section(heap->runtime, size), &published, sizeof published) ||
        published.task_size != size || size > MAX_OFFSET ||
        MAX(MAX(published.name, published.coroutine), published.awaited_by) >= size)
        return;
    asyncio->published = published;
    asyncio->state = (int32_t)published.awaited_by + WORD;
    asyncio->coroutine = (int32_t)published.coroutine;
    asyncio->name = (int32_t)published.name;
}

struct asyncio *asyncio_find(struct heap *heap, uint64_t interpreter)
{
    struct release release = heap->runtime->release;
    uint64_t module = release.major > 2 && release.minor >= task_layouts->minor
                          ? heap_module(heap, interpreter, "asyncio.tasks")
                          : 0;

    /* The package has this name once the module is complete. */
    if (!module || !heap_attribute(heap, heap_module(heap, interpreter, "asyncio"), "wait_for"))
        return NULL;

    uint64_t weak_set =
        heap_attribute(heap, module, "_scheduled_tasks") ?: heap_attribute(heap, module, "_all_tasks");
    if (!weak_set)
        return NULL;

    struct asyncio *asyncio = g_new0(struct asyncio, 1);
    asyncio->heap = heap;
    asyncio->interpreter = interpreter;
    asyncio->weak_tasks = heap_attribute(heap, weak_set, "data");
    asyncio->eager_tasks = heap_attribute(heap, module, "_eager_tasks");
    asyncio->current_tasks = heap_attribute(heap, module, "_current_tasks");
    find_task_layout(asyncio, heap_attribute(heap, module, "_CTask"));
    return asyncio;
}

void asyncio_free(struct asyncio *asyncio)
{
    g_free(asyncio);
}

/* Each node has the next and the previous one. */
static bool add_ring(struct asyncio *asyncio, uint64_t head, GArray *tasks)
{
    struct heap *heap = asyncio->heap;
    uint64_t previous = head;

    for (uint64_t node; (node = heap_field(heap, previous, 0)) != head; previous = node) {
        uint64_t task = node - asyncio->published.node;

        if (tasks->len >= MAX_TASKS || heap_field(heap, node, WORD) != previous ||
            heap_kind(heap, task) != KIND_TASK)
            return false;
        g_array_append_val(tasks, task);
    }
    return true;
}

bool asyncio_list(struct asyncio *asyncio, const GArray *states, GArray *tasks)
{
    struct heap *heap = asyncio->heap;
    g_autoptr(GArray) references = heap_items(heap, asyncio->weak_tasks, MAX_TASKS);
    g_autoptr(GArray) eager = heap_items(heap, asyncio->eager_tasks, MAX_TASKS);
    bool whole = has(asyncio->state) && references->len == heap_length(heap, asyncio->weak_tasks);

    g_array_sort(references, order_words); /* neighbours share a page */
    for (guint i = 0; i < references->len; i++) {
        uint64_t task = heap_member(heap, word_in(references, i), 0);

        g_array_append_val(tasks, task);
    }
    g_array_append_vals(tasks, eager->data, eager->len);
    if (!asyncio->published.node)
        return whole;
    for (guint i = 0; i < states->len; i++) {
        const struct thread_state *state = &g_array_index(states, struct thread_state, i);

        if (state->interpreter.address == asyncio->interpreter)
            whole &= add_ring(asyncio, state->address + asyncio->published.thread_tasks, tasks);
    }
    return add_ring(asyncio, asyncio->interpreter + asyncio->published.interpreter_tasks, tasks) && whole;
}

void asyncio_list_running(struct asyncio *asyncio, uint64_t state, GArray *tasks)
{
    struct heap *heap = asyncio->heap;
    uint64_t task =
        asyncio->published.node ? view_word(heap->view, state + asyncio->published.running_task) : 0;

    if (task) {
        g_array_append_val(tasks, task);
        return;
    }

    g_autoptr(GArray) entries = object_dict_entries(&heap->objects, asyncio->current_tasks, MAX_LOOPS);
    for (guint i = 0; i < entries->len; i++)
        g_array_append_val(tasks, g_array_index(entries, struct dict_entry, i).value);
}

/* asyncio has every class in Python too, and some programs use those. */
static uint64_t member_of(struct asyncio *asyncio, uint64_t task, int32_t offset, const char *attribute)
{
    struct heap *heap = asyncio->heap;

    return heap_kind(heap, task) == KIND_TASK ? heap_field(heap, task, offset)
                                              : heap_attribute(heap, task, attribute);
}

bool asyncio_is_pending(struct asyncio *asyncio, uint64_t task)
{
    struct heap *heap = asyncio->heap;

    if (!member_of(asyncio, task, asyncio->coroutine, "_coro"))
        return false;
    if (heap_kind(heap, task) == KIND_TASK)
        return !view_int(heap->view, task + asyncio->state);

    uint64_t state = heap_attribute(heap, task, "_state");
    return !state || object_text_equals(&heap->objects, state, "PENDING");
}

char *asyncio_name(struct asyncio *asyncio, uint64_t task)
{
    struct heap *heap = asyncio->heap;
    uint64_t name = member_of(asyncio, task, asyncio->name, "_name");

    /* From 3.12 a default name is only its number until somebody asks. */
    if (heap_kind(heap, name) == KIND_INT)
        return g_strdup_printf("Task-%" G_GUINT64_FORMAT, (uint64_t)heap_integer(heap, name).magnitude);
    return object_text(&heap->objects, name);
}

enum progress {
    CREATED,
    SUSPENDED,
    RUNNING,
    FINISHED,
};

static enum progress progress_of(struct heap *heap, uint64_t generator, uint64_t frame)
{
    const struct layout *layout = heap->layout;
    int minor = heap->runtime->release.minor;
    int created = minor >= 15 ? 0 : minor >= 13 ? -3 : -2; /* FRAME_CREATED */
    int running = minor >= 15 ? 4 : 0;                     /* FRAME_EXECUTING */

    if (has(layout->frame_stack_top)) {
        if (!heap_field(heap, frame, layout->frame_stack_top))
            return RUNNING;
        return view_int(heap->view, frame + layout->frame_lasti) < 0 ? CREATED : SUSPENDED;
    }

    int8_t state = (int8_t)view_uint(
        heap->view,
        has(layout->frame_state) ? frame + layout->frame_state : generator + layout->generator_state, 1);
    if (state == created)
        return CREATED;
    return state < running ? SUSPENDED : state == running ? RUNNING : FINISHED;
}

/* Such as what an asynchronous generator's __anext__() gives. */
static uint64_t unwrap(struct heap *heap, uint64_t awaited)
{
    for (int i = 0; i < MAX_WRAPPERS && heap_kind(heap, awaited) == KIND_AWAITABLE; i++)
        awaited = heap_member(heap, awaited, 0);
    return awaited;
}

uint64_t asyncio_root_frame(struct asyncio *asyncio, uint64_t task)
{
    return frame_of_generator(asyncio->heap,
                              unwrap(asyncio->heap, member_of(asyncio, task, asyncio->coroutine, "_coro")));
}

bool asyncio_frames(struct asyncio *asyncio, uint64_t task, GArray *frames)
{
    struct heap *heap = asyncio->heap;
    uint64_t awaited = member_of(asyncio, task, asyncio->coroutine, "_coro");
    guint first = frames->len;

    for (int i = 0; i < MAX_AWAITS; i++) {
        awaited = unwrap(heap, awaited);

        uint64_t frame = frame_of_generator(heap, awaited);
        enum progress progress = frame ? progress_of(heap, awaited, frame) : FINISHED;
        if (progress == FINISHED)
            break;
        g_array_insert_val(frames, first, frame);
        /* Before its first step its stack is empty: what lies on top is its last argument. */
        if (progress != SUSPENDED)
            return progress == CREATED;
        awaited = frame_top_value(heap, frame);
    }
    return true;
}

/* From a task, through the callbacks that its end sets off, to the tasks that these wake. */
struct trail {
    struct asyncio *asyncio;
    GArray *awaiters;
    uint64_t futures[MAX_FUTURES];
    size_t count;
};

static void add_future(struct trail *trail, uint64_t future)
{
    struct heap *heap = trail->asyncio->heap;
    enum kind kind = heap_kind(heap, future);

    for (size_t i = 0; i < trail->count; i++)
        if (trail->futures[i] == future)
            return;
    if (trail->count < MAX_FUTURES &&
        (kind == KIND_FUTURE || (kind == KIND_OTHER && heap_attribute(heap, future, "_callbacks"))))
        trail->futures[trail->count++] = future;
}

static void add_futures(struct trail *trail, uint64_t tuple)
{
    struct heap *heap = trail->asyncio->heap;
    g_autoptr(GArray) items = heap_items(heap, tuple, MAX_CELLS);

    for (guint i = 0; i < items->len; i++) {
        uint64_t item = word_in(items, i);

        add_future(trail, heap_kind(heap, item) == KIND_CELL ? heap_member(heap, item, 0) : item);
    }
}

static void add_awaiter(struct trail *trail, uint64_t task, bool is_blocked)
{
    if (asyncio_is_pending(trail->asyncio, task))
        g_array_append_val(trail->awaiters, ((struct awaiter){task, is_blocked}));
}

/* A program's own callbacks may hold any future without completing it. */
static bool is_asyncios(struct heap *heap, uint64_t function)
{
    uint64_t code = heap_kind(heap, function) == KIND_FUNCTION
                        ? heap_field(heap, function, heap->layout->function_code)
                        : 0;
    g_autofree char *file = object_text(&heap->objects, heap_field(heap, code, heap->layout->code_file));

    return file &&
           (g_str_has_suffix(file, "asyncio/tasks.py") || g_str_has_suffix(file, "asyncio/taskgroups.py"));
}

static void follow_method(struct trail *trail, uint64_t self)
{
    struct heap *heap = trail->asyncio->heap;
    uint64_t parent = heap_attribute(heap, self, "_parent_task");

    add_awaiter(trail, parent ?: self,
                !parent || heap_kind(heap, heap_attribute(heap, self, "_on_completed_fut")) != KIND_NONE);
}

static void follow_callback(struct trail *trail, uint64_t callback)
{
    struct heap *heap = trail->asyncio->heap;
    enum kind kind = heap_kind(heap, callback);
    uint64_t first = heap_member(heap, callback, 0); /* the task, the function, or the PyMethodDef */
    char name[MAX_C_STRING];

    if (kind == KIND_TASK_WAKEUP) {
        add_awaiter(trail, first, true);
    } else if (kind == KIND_BUILTIN) {
        heap_c_string(heap, heap_field(heap, first, 0), name);
        if (g_str_equal(name, "task_wakeup"))
            add_awaiter(trail, heap_field(heap, callback, heap->layout->builtin_self), true);
    } else if (kind == KIND_METHOD && is_asyncios(heap, first)) {
        follow_method(trail, heap_field(heap, callback, heap->layout->method_self));
    } else if (kind == KIND_PARTIAL && is_asyncios(heap, first)) {
        add_futures(trail, heap_member(heap, callback, 1));
    } else if (is_asyncios(heap, callback)) {
        add_futures(trail, heap_field(heap, callback, heap->layout->function_closure));
    }
}

void asyncio_awaiters(struct asyncio *asyncio, uint64_t task, GArray *awaiters)
{
    struct heap *heap = asyncio->heap;
    struct trail trail = {asyncio, awaiters, {task}, 1};

    for (size_t i = 0; i < trail.count; i++) {
        uint64_t future = trail.futures[i];
        bool in_python = heap_kind(heap, future) == KIND_OTHER;
        g_autoptr(GArray) more = heap_items(heap,
                                            in_python ? heap_attribute(heap, future, "_callbacks")
                                                      : heap_member(heap, future, FUTURE_MORE_CALLBACKS),
                                            MAX_CALLBACKS);

        if (!in_python)
            follow_callback(&trail, heap_member(heap, future, FUTURE_CALLBACK));
        for (guint j = 0; j < more->len; j++) /* pairs of a callback and its context */
            follow_callback(&trail, heap_field(heap, word_in(more, j), heap->layout->tuple_items));
    }
}
