#include "read_frames.h"

enum {
    WORD = sizeof(uint64_t),
    CODE_UNIT = 2,
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_EVAL_LOOP = 3, /* and up: an entry frame, which lies on the C stack and runs no code */
    MAX_CHAIN = 1 << 22,
    MAX_VALUE_STACK = 1 << 20,
};

struct frame_reader {
    const struct runtime *runtime;
    const struct layout *layout;
    struct view *view;
    struct code_cache *codes;
    bool verify_calls;
    struct frame_reader *next; /* for the next runtime of the process; they share one view */
};

static GArray *new_frames(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct raw_frame));
}

void python_thread_init(struct python_thread *thread)
{
    *thread = (struct python_thread){.states = g_array_new(FALSE, FALSE, sizeof(struct thread_state)),
                                     .stack.frames = new_frames()};
}

void python_thread_clear(struct python_thread *thread)
{
    g_array_unref(thread->states);
    g_array_unref(thread->stack.frames);
    view_plan_clear(&thread->plan);
    native_stack_clear(&thread->native);
    g_clear_pointer(&thread->generated, g_array_unref);
}

struct frame_reader *frame_reader_new(const struct runtime *runtime)
{
    struct view *view = view_new(runtime->process);
    struct frame_reader *first = NULL;

    for (struct frame_reader **place = &first; runtime; runtime = runtime->next, place = &(*place)->next) {
        *place = g_new(struct frame_reader, 1);
        **place =
            (struct frame_reader){runtime, &runtime->layout, view, code_cache_new(runtime), .next = NULL};
    }
    return first;
}

void frame_reader_free(struct frame_reader *reader)
{
    view_free(reader->view);
    for (struct frame_reader *next; reader; reader = next) {
        next = reader->next;
        code_cache_free(reader->codes);
        g_free(reader);
    }
}

void frame_reader_trim(struct frame_reader *reader)
{
    for (; reader; reader = reader->next)
        code_cache_tend(reader->codes);
}

static struct frame_reader *reader_of(struct frame_reader *reader, const struct thread_state *state)
{
    while (reader->runtime != state->interpreter.runtime)
        reader = reader->next;
    return reader;
}

/* Keeps both ends of the frames from `first` on, once there are more than `limit`. */
static void cut_middle(struct raw_stack *stack, guint first, guint limit)
{
    guint count = stack->frames->len - first;

    if (count <= limit)
        return;
    g_array_remove_range(stack->frames, first + MAX_STACK_DEPTH / 2, count - MAX_STACK_DEPTH);
    raw_frame_at(stack, first + MAX_STACK_DEPTH / 2)->follows_gap = true;
}

/* A call from Python to Python leaves the function on the caller's value stack, just above its top. */
static bool is_calling(const struct frame_reader *reader, uint64_t caller, const struct raw_frame *callee)
{
    const struct layout *layout = reader->layout;
    struct view *view = reader->view;
    uint64_t locals = caller + layout->frame_locals;
    uint64_t top = has(layout->frame_stack_pointer)
                       ? view_word(view, caller + layout->frame_stack_pointer)
                       : locals + (int64_t)view_int(view, caller + layout->frame_stack_index) * WORD;

    /* The callee's frame follows the caller's, which bounds what may be read. */
    if (top < locals || top + 2 * WORD > callee->address || callee->address - top > MAX_VALUE_STACK)
        return false;

    uint64_t lowest = view_word(view, top);
    /* Up to 3.12 an empty slot may come first. The result will take the lowest slot, whichever it is. */
    return ((lowest ? lowest : view_word(view, top + WORD)) | REFERENCE_TAGS) ==
           (callee->function | REFERENCE_TAGS);
}

/* One thread state's chain of frames, while it is walked. */
struct walk {
    struct raw_stack *stack;
    guint first;     /* its first frame in the stack */
    uint64_t cframe; /* 3.11: of the activation that it has reached */
    uint64_t gc_frame;
    bool passed_gc_frame;
};

static bool in_activation(const struct walk *walk)
{
    guint count = walk->stack->frames->len;

    return count > walk->first && !raw_frame_at(walk->stack, count - 1)->anchor;
}

static void close_activation(struct walk *walk, uint64_t anchor)
{
    for (guint i = walk->stack->frames->len; i > walk->first && !raw_frame_at(walk->stack, i - 1)->anchor;
         i--)
        raw_frame_at(walk->stack, i - 1)->anchor = anchor;
}

static void add_frame(const struct frame_reader *reader, struct walk *walk, uint64_t address, unsigned owner)
{
    GArray *frames = walk->stack->frames;
    struct raw_frame frame = raw_frame_read(reader->layout, reader->view, address);

    frame.is_generator = owner == OWNED_BY_GENERATOR;
    frame.started_gc = walk->passed_gc_frame;
    if (reader->verify_calls && in_activation(walk)) {
        struct raw_frame *callee = raw_frame_at(walk->stack, frames->len - 1);

        callee->call_is_verified = is_calling(reader, address, callee);
    }
    walk->passed_gc_frame = false;
    g_array_append_val(frames, frame);
    cut_middle(walk->stack, walk->first, 2 * MAX_STACK_DEPTH);
}

/* In 3.11 each activation has a cframe, and the one before it points to the frame that made the call. */
static void follow_cframe(const struct frame_reader *reader, struct walk *walk, uint64_t caller)
{
    uint64_t outer = view_word(reader->view, walk->cframe + reader->layout->cframe_previous);

    /* generator.throw() links a frame that is marked as an entry without entering the loop. */
    if (outer && view_word(reader->view, outer + reader->layout->cframe_frame) == caller) {
        close_activation(walk, walk->cframe);
        walk->cframe = outer;
    }
}

static uint64_t innermost_frame(const struct frame_reader *reader, const struct thread_state *state,
                                uint64_t *cframe)
{
    const struct layout *layout = reader->layout;

    if (!has(layout->cframe_frame))
        return view_word(reader->view, state->address + layout->thread_frame);
    *cframe = view_word(reader->view, state->address + layout->thread_cframe);
    return view_word(reader->view, *cframe + layout->cframe_frame);
}

/* False if the chain is broken, loops, or does not end as a whole one does. */
static bool walk_chain(const struct frame_reader *reader, const struct thread_state *state, struct walk *walk)
{
    const struct layout *layout = reader->layout;
    struct view *view = reader->view;
    uint64_t address = innermost_frame(reader, state, &walk->cframe), landmark = 0;

    for (unsigned steps = 1; address; steps++) {
        uint64_t caller = view_word(view, address + layout->frame_previous);
        unsigned owner = has(layout->frame_owner) ? view_uint(view, address + layout->frame_owner, 1) : 0;

        if (view->failed || address == landmark || steps == MAX_CHAIN)
            return false;
        if (!(steps & (steps - 1)))
            landmark = address; /* Brent's way to find a cycle */
        walk->passed_gc_frame |= address == walk->gc_frame;
        if (owner >= OWNED_BY_EVAL_LOOP)
            close_activation(walk, address);
        else
            add_frame(reader, walk, address, owner);
        if (has(layout->frame_is_entry) && view_uint(view, address + layout->frame_is_entry, 1))
            follow_cframe(reader, walk, caller);
        address = caller;
    }
    if (has(layout->frame_is_entry) && view_word(view, walk->cframe + layout->cframe_frame))
        return false;
    return !view->failed && !(has(layout->frame_owner) && in_activation(walk));
}

static bool resolve_frame(const struct frame_reader *reader, struct raw_frame *frame)
{
    struct code *code = code_cache_get(reader->codes, frame->code_address, frame->function);
    int64_t lasti = (int64_t)frame->position;

    frame->code = code;
    if (!code)
        return false;
    if (code->lines.format == LINES_LOCATIONS) {
        lasti = (int64_t)(frame->position -
                          code_bytecode(reader->codes, code, frame->bytecode_copy, frame->position));
        if (lasti < -CODE_UNIT || lasti > (int64_t)MIN(code->bytecode_size, INT32_MAX))
            return false;
    } else if (code->lines.format == LINES_RANGES) {
        lasti *= CODE_UNIT;
    }
    frame->lasti = (int32_t)MAX(lasti, -1);
    return true;
}

static bool resolve_frames(const struct frame_reader *reader, struct raw_stack *stack, guint first)
{
    bool all = true;

    for (guint i = first; i < stack->frames->len; i++)
        code_cache_prefetch(reader->codes, raw_frame_at(stack, i)->code_address);
    for (guint i = first; i < stack->frames->len; i++)
        all &= resolve_frame(reader, raw_frame_at(stack, i));
    return all;
}

/* The interpreter hides frames that it is still setting up, and its own shims, which never get further. */
static void drop_incomplete(struct raw_stack *stack, guint first)
{
    struct raw_frame dropped = {0};
    guint kept = first;

    for (guint i = first; i < stack->frames->len; i++) {
        struct raw_frame *frame = raw_frame_at(stack, i);

        frame->started_gc |= dropped.started_gc;
        frame->follows_gap |= dropped.follows_gap;
        dropped.started_gc = dropped.follows_gap = false;
        if (frame->code->lines.format == LINES_LOCATIONS && !frame->is_generator &&
            frame->lasti < frame->code->first_traceable) {
            dropped = *frame;
            /* It has made no call yet: what its memory shows is left from an earlier frame. */
            if (kept > first)
                raw_frame_at(stack, kept - 1)->call_is_verified = false;
        } else if (kept++ != i) {
            *raw_frame_at(stack, kept - 1) = *frame;
        }
    }
    g_array_set_size(stack->frames, kept);
}

static bool is_finalizer(const struct code *code)
{
    bool in_weakref =
        g_str_has_suffix(code->file, "/weakref.py") || g_str_has_suffix(code->file, "/_weakrefset.py");

    return g_str_has_suffix(code->name, "__del__") ||
           (in_weakref &&
            (g_str_has_suffix(code->name, "remove") || g_str_has_suffix(code->name, "__call__")));
}

/* Before 3.15 the interpreter does not say who collects. It is the thread that can run, unless the collector
 * has called a finalizer, which may have let others run. */
static void place_collector(const struct frame_reader *reader, const struct thread_state *state,
                            struct raw_stack *stack, guint first)
{
    int32_t stopper = reader->layout->interpreter_world_stopper;
    bool is_collector = stack->holds_gil;

    for (guint i = stack->frames->len; i > first + 1; i--)
        if (is_finalizer(raw_frame_at(stack, i - 2)->code)) {
            raw_frame_at(stack, i - 1)->started_gc = stack->in_finalizer = true;
            return;
        }
    if (layout_is_free_threaded(reader->layout)) {
        uint64_t newest =
            view_word(reader->view, state->interpreter.address + reader->layout->interpreter_threads);
        bool is_alone =
            newest == state->address && !view_word(reader->view, newest + reader->layout->thread_next);

        is_collector =
            is_alone ||
            (has(stopper) && view_word(reader->view, state->interpreter.address + stopper) == state->address);
    }
    if (is_collector && first == 0 && stack->frames->len)
        raw_frame_at(stack, 0)->started_gc = true;
}

static enum read_status read_state(const struct frame_reader *reader, const struct thread_state *state,
                                   struct raw_stack *stack)
{
    const struct layout *layout = reader->layout;
    const struct interpreter *interpreter = &state->interpreter;
    struct view *view = reader->view;
    struct walk walk = {.stack = stack, .first = stack->frames->len};

    if (!thread_state_is_live(view, state))
        return READ_STALE;

    bool collecting = interpreter->collecting && view_int(view, interpreter->collecting);
    if (collecting && has(layout->gc_frame))
        walk.gc_frame = view_word(view, interpreter->address + layout->interpreter_gc + layout->gc_frame);
    if (!walk_chain(reader, state, &walk)) {
        if (!reader->runtime->process->core)
            return READ_UNSETTLED;
        stack->is_partial = true;
    }
    cut_middle(stack, walk.first, MAX_STACK_DEPTH);
    code_cache_begin(reader->codes, view, interpreter);

    bool resolved = resolve_frames(reader, stack, walk.first);
    if (code_cache_is_wary(reader->codes) && !code_cache_confirm(reader->codes))
        resolved = resolve_frames(reader, stack, walk.first);
    if (!resolved)
        return READ_UNSETTLED;
    drop_incomplete(stack, walk.first);
    if (collecting && !has(layout->gc_frame))
        place_collector(reader, state, stack, walk.first);
    return READ_OK;
}

/* A thread that has entered a subinterpreter or another runtime has a chain in each. The C stack, which grows
 * down, says which is the inner one; without anchors the order of the roster has to do. */
static int compare_depth(const void *left, const void *right, void *data)
{
    struct frame_reader *reader = data;
    const struct thread_state *states[] = {left, right};
    struct raw_stack stack = {.frames = new_frames()};
    uint64_t anchors[2];

    for (int i = 0; i < 2; i++) {
        g_array_set_size(stack.frames, 0);
        walk_chain(reader_of(reader, states[i]), states[i], &(struct walk){.stack = &stack});
        anchors[i] = stack.frames->len ? raw_frame_at(&stack, 0)->anchor : 0;
    }
    g_array_unref(stack.frames);
    if (!anchors[0] || !anchors[1])
        return 0;
    return anchors[0] < anchors[1] ? -1 : 1;
}

static enum read_status read_stack(struct frame_reader *reader, struct python_thread *thread,
                                   struct raw_stack *stack, bool moving)
{
    const struct thread_state *states = (const void *)thread->states->data;
    enum read_status status = READ_OK;

    view_want_plan(reader->view, &thread->plan);
    view_fetch(reader->view);
    g_array_set_size(stack->frames, 0);
    stack->holds_gil = stack->in_finalizer = false;
    for (guint i = 0; i < thread->states->len; i++)
        stack->holds_gil |= thread_state_holds_gil(reader->view, &states[i]);
    if (thread->states->len > 1)
        g_array_sort_with_data(thread->states, compare_depth, reader);
    for (guint i = 0; i < thread->states->len && status == READ_OK; i++) {
        struct frame_reader *own = reader_of(reader, &states[i]);

        /* The frames of a thread that cannot run Python code should stand still: nothing less will do. */
        own->verify_calls = moving && stack->holds_gil && has(own->layout->frame_function);
        status = read_state(own, &states[i], stack);
    }
    view_learn(reader->view, &thread->plan);
    return status;
}

enum read_status read_frames(struct frame_reader *reader, struct python_thread *thread)
{
    return read_stack(reader, thread, &thread->stack, false);
}

bool read_frames_confirm(struct frame_reader *reader)
{
    bool confirmed = true;

    for (; reader; reader = reader->next)
        confirmed &= code_cache_confirm(reader->codes);
    return confirmed;
}

static uint32_t count_loads(const struct frame_reader *reader)
{
    uint32_t loads = 0;

    for (; reader; reader = reader->next)
        loads += code_cache_loads(reader->codes);
    return loads;
}

enum read_status read_frames_once(struct frame_reader *reader, struct python_thread *thread,
                                  struct raw_stack *stack, bool *in_one_piece)
{
    uint32_t loads = count_loads(reader);
    enum read_status status = read_stack(reader, thread, stack, true);

    *in_one_piece = !reader->view->misses && count_loads(reader) == loads;
    return read_frames_confirm(reader) ? status : READ_UNSETTLED;
}

bool read_frames_at(struct frame_reader *reader, struct view *view, uint64_t interpreter,
                    const GArray *addresses, struct raw_stack *stack)
{
    const struct layout *layout = reader->layout;

    for (guint i = 0; i < addresses->len; i++) {
        struct raw_frame frame = raw_frame_read(layout, view, g_array_index(addresses, uint64_t, i));

        frame.is_generator = has(layout->frame_owner) &&
                             view_uint(view, frame.address + layout->frame_owner, 1) == OWNED_BY_GENERATOR;
        g_array_append_val(stack->frames, frame);
    }
    cut_middle(stack, 0, MAX_STACK_DEPTH);
    code_cache_begin(reader->codes, view, &(struct interpreter){.address = interpreter});

    bool resolved = resolve_frames(reader, stack, 0);
    if (!code_cache_confirm(reader->codes) || !resolved) {
        g_array_set_size(stack->frames, 0);
        return false;
    }
    drop_incomplete(stack, 0);
    return true;
}
