#include "observer.h"

#include "base/clock.h"
#include "base/procfs.h"
#include "read_thread.h"
#include "target/memory.h"
#include "target/permission.h"

#define SHORTEST_ROSTER_INTERVAL (100 * NS_PER_US)
#define SHORTEST_NAME_INTERVAL NS_PER_MS
#define LONGEST_NAME_INTERVAL NS_PER_S

static void thread_free(struct observed_thread *thread)
{
    python_thread_clear(&thread->python);
    g_clear_pointer(&thread->run_waiting, g_array_unref);
    g_free(thread->name);
    g_free(thread);
}

/* A pyframetop, this one or another, lets go in a moment; a debugger stays. */
static bool check_not_traced(const struct process *process, GError **error)
{
    long tracer = process_status_number(process, process->pid, "TracerPid");
    g_autofree char *name = tracer > 0 ? procfs_name((int)tracer) : NULL;

    if (tracer <= 0 || !g_strcmp0(name, TRACER_NAME) ||
        process_status_number(process, process->pid, "TracerPid") != tracer)
        return true;
    return permission_explain_ptrace(process, process->pid, error);
}

static bool is_unbuffered(const struct runtime *runtime)
{
    uint64_t flag = binary_exported_symbol(runtime->binary, "Py_UnbufferedStdioFlag");

    return flag && (int)memory_read_word(runtime->process, flag) > 0;
}

struct observer *observer_of(struct runtime *runtime, struct tracer *tracer, GError **error)
{
    const struct process *process = runtime->process;

    if (tracer && !check_not_traced(process, error)) {
        runtime_free(runtime);
        return NULL;
    }

    struct observer *observer = g_new0(struct observer, 1);
    observer->process = process;
    observer->tracer = tracer;
    observer->threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    observer->changed = g_ptr_array_new();
    observer->tasks = tasks_new(process);
    observer->reader = frame_reader_new(runtime);
    observer->moving_reader = moving_reader_new(observer->reader, runtime);
    observer->runtime = runtime;
    observer->is_unbuffered = tracer && is_unbuffered(runtime);
    for (; runtime; runtime = runtime->next) {
        observer->rosters[runtime->position] = roster_new(runtime);
        observer->names[runtime->position] = thread_names_new(runtime);
    }
    return observer;
}

struct observer *observer_new(const struct process *process, struct tracer *tracer, struct known_files *known,
                              GError **error)
{
    struct runtime *runtime = runtime_find(process, known, error);
    struct observer *observer = runtime ? observer_of(runtime, tracer, error) : NULL;

    if (observer)
        observer->watch = runtime_watch_start(runtime, known);
    return observer;
}

void observer_free(struct observer *observer)
{
    g_clear_pointer(&observer->native, native_free);
    g_clear_pointer(&observer->hooks, hooks_free);
    g_clear_pointer(&observer->jit, jit_free);
    moving_reader_free(observer->moving_reader);
    frame_reader_free(observer->reader);
    tasks_free(observer->tasks);
    for (size_t i = 0; observer->rosters[i]; i++) {
        thread_names_free(observer->names[i]);
        roster_free(observer->rosters[i]);
    }
    g_ptr_array_unref(observer->changed);
    g_ptr_array_unref(observer->threads);
    runtime_free(observer->runtime);
    g_free(observer);
}

void observer_forget(struct observer *observer)
{
    for (guint i = 0; i < observer->tasks->all->len; i++)
        ((struct task *)observer->tasks->all->pdata[i])->has_run = true;
}

void observer_follow_code(struct observer *observer, struct jit_store *store, unsigned wishes)
{
    observer->store = store;
    observer->wishes = wishes;
    observer->jit = jit_new(observer->runtime, store, wishes & WISH_PATIENCE);
    observer->hooks = hooks_new(observer->runtime, store);
    read_thread_begin_unwinding(observer);
}

/* False if none has a thread. */
static bool hand_out_states(const GArray *states, GHashTable *by_inner_tid)
{
    bool any_owned = false;

    for (guint i = 0; i < states->len; i++) {
        const struct thread_state *state = &g_array_index(states, struct thread_state, i);
        struct observed_thread *thread = g_hash_table_lookup(by_inner_tid, GINT_TO_POINTER(state->inner_tid));

        if (thread)
            g_array_append_vals(thread->python.states, state, 1);
        any_owned |= thread != NULL;
    }
    return any_owned;
}

/* Gives each task its observed thread, and each of those its thread states. */
static void match_threads(struct observer *observer)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_inner_tid = g_hash_table_new(NULL, NULL);
    bool any_owned = false;

    for (guint i = 0; i < observer->threads->len; i++) {
        struct observed_thread *thread = observer->threads->pdata[i];

        thread->task = NULL;
        thread->states_before = thread->python.states->len;
        g_array_set_size(thread->python.states, 0);
        g_hash_table_insert(by_tid, GINT_TO_POINTER(thread->tid), thread);
    }
    for (guint i = 0; i < observer->tasks->all->len; i++) {
        struct task *task = observer->tasks->all->pdata[i];
        struct observed_thread *thread = g_hash_table_lookup(by_tid, GINT_TO_POINTER(task->tid));

        /* A new task under an old id is another thread. */
        if (!thread || thread->task_serial != task->serial) {
            thread = g_new0(struct observed_thread, 1);
            thread->tid = task->tid;
            thread->task_serial = task->serial;
            thread->cpu_counted = task->cpu_time;
            python_thread_init(&thread->python);
            g_ptr_array_add(observer->threads, thread);
        }
        thread->task = task;
        g_hash_table_insert(by_inner_tid, GINT_TO_POINTER(task->inner_tid), thread);
    }
    /* The inner ones come first, and a runtime that was loaded later is taken for the one that is called. */
    for (size_t i = MAX_RUNTIMES; i-- > 0;)
        if (observer->rosters[i])
            any_owned |= hand_out_states(observer->rosters[i]->states, by_inner_tid);
    /* A fork bears its parent's thread id until it first runs. */
    observer->rosters[0]->stale |= !any_owned;
    observer->tasks_version = observer->tasks->version;
}

/* While a finalizer has let go of the GIL, the collector's flag says nothing about the thread that has it. */
static void keep_one_collector(const struct observer *observer)
{
    for (guint i = 0; i < observer->changed->len; i++) {
        const struct raw_stack *stack =
            &((struct observed_thread *)observer->changed->pdata[i])->python.stack;

        if (!stack->frames->len || !raw_frame_at(stack, 0)->started_gc ||
            has(observer->runtime->layout.gc_frame))
            continue;
        for (guint j = 0; j < observer->threads->len; j++)
            if (((struct observed_thread *)observer->threads->pdata[j])->python.stack.in_finalizer)
                raw_frame_at(stack, 0)->started_gc = false;
    }
}

/* For threads that Python does not know. One that has not named itself has the name of the process. */
static void name_as_the_kernel_does(const struct observer *observer, struct observed_thread *thread)
{
    g_autofree char *file = g_strdup_printf("task/%d/comm", thread->tid);
    g_autofree char *own = process_read_file(observer->process, file);
    g_autofree char *inherited = process_read_file(observer->process, "comm");

    if (own && inherited && !g_str_equal(own, inherited)) {
        g_free(thread->name);
        thread->name = g_utf8_make_valid(g_strchomp(own), -1);
    }
    thread->name_interval = CLAMP(2 * thread->name_interval, SHORTEST_NAME_INTERVAL, LONGEST_NAME_INTERVAL);
    thread->name_due = observer->now + thread->name_interval;
}

/* A thread registers its name a moment after it starts, and may change it. */
static void update_names(struct observer *observer)
{
    g_autoptr(View) view = NULL; /* seldom needed, and its pages would add up over hundreds of workers */
    bool loaded[MAX_RUNTIMES] = {0};

    for (guint i = 0; i < observer->changed->len; i++) {
        struct observed_thread *thread = observer->changed->pdata[i];
        const GArray *states = thread->python.states;

        if (observer->wishes & WISH_NATIVE && thread->task && !states->len &&
            observer->now >= thread->name_due)
            name_as_the_kernel_does(observer, thread);
        thread->may_be_renamed = thread->python.stack.frames->len && observer->now < thread->name_due;
        if (!thread->python.stack.frames->len || thread->may_be_renamed)
            continue;

        const struct thread_state *state = &g_array_index(states, struct thread_state, states->len - 1);
        unsigned position = state->interpreter.runtime->position;
        view = view ?: view_new(observer->process);
        if (!loaded[position])
            thread_names_load(observer->names[position], view, observer->rosters[position]->main_interpreter);
        loaded[position] = true;

        char *name = thread_names_get(observer->names[position], view, state->pthread);
        if (!name && !thread->name && thread->tid == observer->process->pid)
            name = g_strdup("MainThread");
        if (name) {
            g_free(thread->name);
            thread->name = name;
        }
        thread->name_interval =
            thread->name ? LONGEST_NAME_INTERVAL
                         : CLAMP(2 * thread->name_interval, SHORTEST_NAME_INTERVAL, LONGEST_NAME_INTERVAL);
        thread->name_due = observer->now + thread->name_interval;
    }
}

static void free_ended_threads(struct observer *observer)
{
    for (guint i = 0; i < observer->changed->len; i++)
        if (!((struct observed_thread *)observer->changed->pdata[i])->task)
            g_ptr_array_remove(observer->threads, observer->changed->pdata[i]);
    g_ptr_array_remove_range(observer->changed, 0, observer->changed->len);
}

/* Some hooks come and go with each call. The main interpreter's thread states come last. */
static void follow_code(struct observer *observer)
{
    const struct roster *roster = observer->rosters[0];

    observer->hook = hooks_read(observer->hooks, roster->view, roster->main_interpreter);
    for (guint i = 0; i < roster->states->len && !observer->hook; i++) {
        uint64_t interpreter = g_array_index(roster->states, struct thread_state, i).interpreter.address;

        if (interpreter == roster->main_interpreter)
            break;
        observer->hook = hooks_read(observer->hooks, roster->view, interpreter);
    }
    jit_tick(observer->jit, observer->now, observer->changed->len);
    read_thread_begin_unwinding(observer);
}

static bool is_any_roster_stale(const struct observer *observer)
{
    bool stale = false;

    for (struct roster *const *roster = observer->rosters; *roster; roster++)
        stale |= (*roster)->stale;
    return stale;
}

/* Whoever finds a thread state gone marks the first roster. */
static enum roster_status refresh_rosters(struct observer *observer)
{
    bool stale = observer->rosters[0]->stale;
    enum roster_status worst = ROSTER_SAME;

    for (struct roster **roster = observer->rosters; *roster; roster++) {
        (*roster)->stale |= stale;

        enum roster_status status = roster_refresh(*roster);
        worst = MAX(worst, status);
    }
    return worst;
}

bool observer_look(struct observer *observer, int64_t now)
{
    free_ended_threads(observer);
    frame_reader_trim(observer->reader);
    observer->now = now;
    observer->dropped = 0;
    if (observer->tasks_version)
        tasks_poll(observer->tasks, now);

    /* A thread that ends takes its thread state out of the middle of a list. */
    observer->rosters[0]->stale |= observer->tasks_version != observer->tasks->version;

    enum roster_status status = ROSTER_SAME;
    /* With a tracer the roster says whom to stop, and must be fresh. */
    if (is_any_roster_stale(observer) ||
        (!observer->tasks->still && (observer->tracer || now >= observer->roster_due))) {
        status = refresh_rosters(observer);
        observer->roster_due = now + SHORTEST_ROSTER_INTERVAL;
    }
    if (status == ROSTER_LOST || (!observer->tasks->still && runtime_watch_sees_more(&observer->watch, now)))
        return false;
    if (status == ROSTER_CHANGED) {
        tasks_relist(observer->tasks);
        match_threads(observer);
    }
    /* Its id may by now be a sibling's, whose memory looks the same. */
    if (!observer->tasks->all->len)
        return false;
    for (guint i = 0; i < observer->threads->len; i++)
        if (read_thread_is_due(observer, observer->threads->pdata[i]))
            read_thread(observer, observer->threads->pdata[i]);
    keep_one_collector(observer);
    update_names(observer);
    if (observer->jit)
        follow_code(observer);
    return true;
}
