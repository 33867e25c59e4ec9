#include "observer.h"

#include "base/clock.h"
#include "read_thread.h"
#include "target/permission.h"

#define SHORTEST_ROSTER_INTERVAL (100 * NS_PER_US)
#define SHORTEST_NAME_INTERVAL NS_PER_MS
#define LONGEST_NAME_INTERVAL NS_PER_S

enum {
    TRACER_CHECKS = 5
};

static void thread_free(struct observed_thread *thread)
{
    python_thread_clear(&thread->python);
    g_clear_pointer(&thread->run_waiting, g_array_unref);
    g_free(thread->name);
    g_free(thread);
}

/* Another pyframetop is a tracer for microseconds at a time; a debugger stays. */
static bool check_not_traced(const struct process *process, GError **error)
{
    for (int i = 0; i < TRACER_CHECKS; i++) {
        if (process_status_number(process, process->pid, "TracerPid") <= 0)
            return true;
        g_usleep(300);
    }
    return permission_explain_ptrace(process, process->pid, error);
}

struct observer *observer_new(const struct process *process, struct tracer *tracer, struct known_files *known,
                              GError **error)
{
    g_autoptr(Runtime) runtime = runtime_find(process, known, error);

    if (!runtime || (tracer && !check_not_traced(process, error)))
        return NULL;

    struct observer *observer = g_new0(struct observer, 1);
    observer->process = process;
    observer->tracer = tracer;
    observer->threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    observer->changed = g_ptr_array_new();
    observer->roster = roster_new(runtime);
    observer->tasks = tasks_new(process);
    observer->reader = frame_reader_new(runtime);
    observer->names = thread_names_new(runtime);
    observer->runtime = g_steal_pointer(&runtime);
    return observer;
}

void observer_free(struct observer *observer)
{
    g_clear_pointer(&observer->native, native_free);
    g_clear_pointer(&observer->hooks, hooks_free);
    g_clear_pointer(&observer->jit, jit_free);
    thread_names_free(observer->names);
    frame_reader_free(observer->reader);
    tasks_free(observer->tasks);
    roster_free(observer->roster);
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

/* Gives each task its observed thread, and each of those its thread states. */
static void match_threads(struct observer *observer)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_inner_tid = g_hash_table_new(NULL, NULL);
    const GArray *states = observer->roster->states;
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
    for (guint i = 0; i < states->len; i++) {
        const struct thread_state *state = &g_array_index(states, struct thread_state, i);
        struct observed_thread *thread = g_hash_table_lookup(by_inner_tid, GINT_TO_POINTER(state->inner_tid));

        if (thread)
            g_array_append_vals(thread->python.states, state, 1);
        any_owned |= thread != NULL;
    }
    /* A fork bears its parent's thread id until it first runs. */
    observer->roster->stale |= !any_owned;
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
    bool loaded = false;

    for (guint i = 0; i < observer->changed->len; i++) {
        struct observed_thread *thread = observer->changed->pdata[i];
        const GArray *states = thread->python.states;

        if (observer->wishes & WISH_NATIVE && thread->task && !states->len &&
            observer->now >= thread->name_due)
            name_as_the_kernel_does(observer, thread);
        if (!thread->python.stack.frames->len || observer->now < thread->name_due)
            continue;
        if (!loaded)
            thread_names_load(observer->names, observer->roster->main_interpreter);
        loaded = true;

        char *name = thread_names_get(observer->names,
                                      g_array_index(states, struct thread_state, states->len - 1).pthread);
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
    const struct roster *roster = observer->roster;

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

bool observer_look(struct observer *observer, int64_t now)
{
    free_ended_threads(observer);
    frame_reader_trim(observer->reader);
    observer->now = now;
    observer->dropped = 0;
    if (observer->tasks_version)
        tasks_poll(observer->tasks, now);

    /* A thread that ends takes its thread state out of the middle of a list. */
    observer->roster->stale |= observer->tasks_version != observer->tasks->version;

    enum roster_status status = ROSTER_SAME;
    /* With a tracer the roster says whom to stop, and must be fresh. */
    if (observer->roster->stale ||
        (!observer->tasks->still && (observer->tracer || now >= observer->roster_due))) {
        status = roster_refresh(observer->roster);
        observer->roster_due = now + SHORTEST_ROSTER_INTERVAL;
    }
    if (status == ROSTER_LOST)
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
