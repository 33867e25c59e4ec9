#include "cpython/roster.h"

#include "base/hash.h"
#include "target/libc.h"
#include "target/memory.h"

enum {
    MAX_THREAD_STATES = 1 << 16,
    NO_THREAD = -1, /* it ended and left its state behind */
    READ_ATTEMPTS = 3,
    THREAD_ATTACHED = 1,
    SEMAPHORE_SIZE = 32,
};

struct roster *roster_new(const struct runtime *runtime)
{
    struct roster *roster = g_new0(struct roster, 1);

    roster->runtime = runtime;
    roster->view = view_new(runtime->process);
    roster->states = g_array_new(FALSE, FALSE, sizeof(struct thread_state));
    roster->stale = true;
    roster->birthmark = process_birthmark(runtime->process);
    return roster;
}

void roster_free(struct roster *roster)
{
    view_plan_clear(&roster->plan);
    g_array_unref(roster->states);
    view_free(roster->view);
    g_free(roster);
}

bool thread_state_is_live(struct view *view, const struct thread_state *state)
{
    const struct runtime *runtime = state->interpreter.runtime;

    return view_word(view, state->address + runtime->layout.thread_interpreter) ==
               state->interpreter.address &&
           view_word(view, state->address + runtime->layout.thread_pthread) == state->pthread;
}

bool thread_state_holds_gil(struct view *view, const struct thread_state *state)
{
    const struct runtime *runtime = state->interpreter.runtime;
    const struct layout *layout = &runtime->layout;

    if (layout_is_free_threaded(layout))
        return view_int(view, state->address + layout->thread_attachment) == THREAD_ATTACHED;
    if (!runtime->state)
        return view_word(view, runtime->statics.current_thread) == state->address;
    return view_int(view, state->interpreter.gil + layout->gil_locked) > 0 &&
           view_word(view, state->interpreter.gil + layout->gil_holder) == state->address;
}

bool thread_state_waits_for_gil(const struct thread_state *state, uint64_t futex)
{
    const struct interpreter *interpreter = &state->interpreter;

    return futex - interpreter->gil < interpreter->gil_size ||
           (state->on_musl && libc_musl_waits_within(interpreter->runtime->process, futex, interpreter->gil,
                                                     interpreter->gil_size));
}

static struct interpreter read_interpreter(const struct runtime *runtime, struct view *view, uint64_t address)
{
    const struct layout *layout = &runtime->layout;
    const struct runtime_statics *statics = &runtime->statics;

    if (!runtime->state && statics->gil_pointer)
        return (struct interpreter){
            runtime, address, 0, view_word(view, statics->gil_pointer), SEMAPHORE_SIZE, statics->collecting};
    if (!runtime->state)
        return (struct interpreter){runtime,           address,           0,
                                    statics->gil_area, statics->gil_size, statics->collecting};
    return (struct interpreter){
        .runtime = runtime,
        .address = address,
        .id = view_word(view, address + layout->interpreter_id),
        .gil = has(layout->interpreter_gil) ? view_word(view, address + layout->interpreter_gil)
                                            : runtime->state + layout->runtime_gil,
        .gil_size = layout->gil_size,
        .collecting = has(layout->interpreter_gc) ? address + layout->interpreter_gc + layout->gc_collecting
                                                  : runtime->state + layout->runtime_collecting,
    };
}

/* The C library's record comes first: after a fork, some versions keep the parent's id in the thread state.
 */
static void find_thread(const struct runtime *runtime, struct view *view, struct thread_state *state)
{
    struct libc_thread thread = libc_read_thread(runtime->process, state->pthread);

    state->on_musl = thread.kind == LIBC_MUSL;
    if (thread.kind != LIBC_UNKNOWN)
        state->inner_tid = thread.tid ?: NO_THREAD;
    else if (has(runtime->layout.thread_tid))
        state->inner_tid = view_int(view, state->address + runtime->layout.thread_tid);
}

/* False if the list changed under us, or loops. */
static bool read_thread_states(struct roster *roster, struct view *view, struct interpreter interpreter,
                               GHashTable *seen)
{
    const struct layout *layout = &roster->runtime->layout;
    uint64_t address = view_word(view, interpreter.address + layout->interpreter_threads);

    for (; address; address = view_word(view, address + layout->thread_next)) {
        struct thread_state state = {
            .address = address,
            .pthread = view_word(view, address + layout->thread_pthread),
            .interpreter = interpreter,
        };

        if (!thread_state_is_live(view, &state) || roster->states->len == MAX_THREAD_STATES ||
            !g_hash_table_add(seen, (void *)address))
            return false;
        find_thread(roster->runtime, view, &state);
        g_array_append_val(roster->states, state);
    }
    return !view->failed;
}

/* Up to 3.12, code runs in a subinterpreter on the thread state of whichever thread created that. The
 * thread that really runs it is the one whose C stack holds its cframe; stacks end at their pthread_t. */
static void find_borrower(const struct roster *roster, struct view *view, struct thread_state *borrowed)
{
    const struct layout *layout = &roster->runtime->layout;
    uint64_t cframe = view_word(view, borrowed->address + layout->thread_cframe);
    uint64_t nearest = UINT64_MAX;

    if (!view_word(view, cframe + layout->cframe_previous))
        return;
    borrowed->inner_tid = roster->runtime->process->inner_pid;
    for (guint i = 0; i < roster->states->len; i++) {
        const struct thread_state *state = &g_array_index(roster->states, struct thread_state, i);

        if (state->interpreter.address == roster->main_interpreter && state->pthread > cframe &&
            state->pthread < nearest) {
            nearest = state->pthread;
            borrowed->inner_tid = state->inner_tid;
        }
    }
}

/* A thread's state is made by its parent, and until the thread starts it bears the parent's id or none. */
static void settle_owners(struct roster *roster, struct view *view)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (guint i = roster->states->len; i-- > 0;) {
        struct thread_state *state = &g_array_index(roster->states, struct thread_state, i);
        uint64_t owner = hash_mix(hash_mix(0, state->interpreter.address), state->pthread);

        if (!state->inner_tid || !g_hash_table_add(seen, (void *)owner))
            roster->stale = true;
        if (state->interpreter.address != roster->main_interpreter &&
            has(roster->runtime->layout.thread_cframe))
            find_borrower(roster, view, state);
    }
}

static bool read_lists(struct roster *roster)
{
    const struct runtime *runtime = roster->runtime;
    g_autoptr(View) view = view_new(runtime->process);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t address = view_word(view, runtime->interpreters);

    g_array_set_size(roster->states, 0);
    for (int i = 0; address && i < MAX_INTERPRETERS; i++) {
        roster->main_interpreter = address;
        if (!read_thread_states(roster, view, read_interpreter(runtime, view, address), seen))
            return false;
        address = view_word(view, address + runtime->layout.interpreter_next);
    }
    settle_owners(roster, view);
    return true;
}

/* New interpreters and thread states go to the heads of their lists. Removals show where they are read. */
static uint64_t digest_heads(const struct runtime *runtime, struct view *view)
{
    const struct layout *layout = &runtime->layout;
    uint64_t digest = 0, interpreter = view_word(view, runtime->interpreters);

    for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t head = view_word(view, interpreter + layout->interpreter_threads);
        uint64_t next = view_word(view, interpreter + layout->interpreter_next);

        digest = hash_mix(hash_mix(digest, interpreter), head);
        if (head)
            digest = hash_mix(hash_mix(digest, view_word(view, head + layout->thread_pthread)),
                              view_word(view, head + layout->thread_next));
        if (head && next && has(layout->thread_cframe))
            digest = hash_mix(digest, view_word(view, head + layout->thread_cframe));
        interpreter = next;
    }
    return digest;
}

enum roster_status roster_refresh(struct roster *roster)
{
    struct view *view = roster->view;

    view_learn(view, &roster->plan);
    view_want_plan(view, &roster->plan);
    view_fetch(view);
    if (view_word(view, roster->birthmark.address) != roster->birthmark.value)
        return ROSTER_LOST;

    uint64_t digest = digest_heads(roster->runtime, view);
    if (!digest)
        return ROSTER_LOST;
    if (digest == roster->digest && !roster->stale)
        return ROSTER_SAME;
    roster->digest = digest;
    roster->stale = false;
    for (int attempt = 1; !read_lists(roster); attempt++)
        if (attempt == READ_ATTEMPTS) {
            roster->stale = true;
            break;
        }
    return ROSTER_CHANGED;
}
