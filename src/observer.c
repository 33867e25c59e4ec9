#include "observer.h"

#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "target/permission.h"

#define STOP_PATIENCE (200 * NS_PER_US)
#define PC_PATIENCE                                                                                          \
    (20 * NS_PER_MS) /* a thread that is waiting for a CPU tells its PC only once it has one */
#define STARTUP_TIME (2 * NS_PER_S)
#define STARTUP_POLL (5 * NS_PER_MS)
#define SPARE_TIME NS_PER_S
#define SHORTEST_NAME_INTERVAL NS_PER_MS
#define LONGEST_NAME_INTERVAL NS_PER_S

enum {
    READ_ATTEMPTS = 5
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
    for (int i = 0; i < READ_ATTEMPTS; i++) {
        if (process_status_number(process, process->pid, "TracerPid") <= 0)
            return true;
        g_usleep(300);
    }
    return permission_explain_ptrace(process, process->pid, error);
}

struct observer *observer_new(const struct process *process, struct tracer *tracer, GError **error)
{
    g_autoptr(Runtime) runtime = runtime_find(process, error);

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

struct observer *observer_new_patiently(const struct process *process, struct tracer *tracer, GError **error)
{
    for (;; g_usleep(STARTUP_POLL / NS_PER_US)) {
        g_autoptr(GError) cause = NULL;
        struct observer *observer = observer_new(process, tracer, &cause);

        if (observer)
            return observer;
        if (process_has_ended(process)) {
            fail_as(error, ERROR_GONE, "process %d has ended", process->pid);
            return NULL;
        }
        if (!error_is(cause, ERROR_NOT_READY) || process_age(process) > STARTUP_TIME) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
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

/* True if it begins now. */
static bool unwind_if_needed(struct observer *observer)
{
    if (observer->native || !observer->jit ||
        !(observer->wishes & (WISH_NATIVE | WISH_UNWOUND) || jit_is_present(observer->jit)))
        return false;
    if (!observer->tracer) {
        observer->store->unseen_frames = jit_is_present(observer->jit);
        return false;
    }
    observer->native = native_new(observer->process, observer->store->objects, observer->runtime->binary);
    observer->native->helper = jit_unwind_helper(observer->jit);
    observer->native->patient = observer->wishes & WISH_PATIENCE;
    observer_forget(observer);
    return true;
}

void observer_follow_code(struct observer *observer, struct jit_store *store, unsigned wishes)
{
    observer->store = store;
    observer->wishes = wishes;
    observer->jit = jit_new(observer->runtime, store, wishes & WISH_PATIENCE);
    observer->hooks = hooks_new(observer->runtime, store);
    unwind_if_needed(observer);
}

/* Gives each task its observed thread, and each of those its thread states. */
static void match_threads(struct observer *observer)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_inner_tid = g_hash_table_new(NULL, NULL);
    const GArray *states = observer->roster->states;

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

        if (!thread) {
            thread = g_new0(struct observed_thread, 1);
            thread->tid = task->tid;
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
    }
    observer->tasks_version = observer->tasks->version;
}

static bool holds_gil(const struct observer *observer, const struct observed_thread *thread)
{
    for (guint i = 0; i < thread->python.states->len; i++)
        if (thread_state_holds_gil(observer->runtime, observer->roster->view,
                                   &g_array_index(thread->python.states, struct thread_state, i)))
            return true;
    return false;
}

static bool waits_for_gil(const struct observed_thread *thread)
{
    for (guint i = 0; i < thread->python.states->len && thread->activity.syscall == SYS_futex; i++) {
        const struct interpreter *interpreter =
            &g_array_index(thread->python.states, struct thread_state, i).interpreter;

        if (thread->activity.arguments[0] - interpreter->gil < interpreter->gil_size)
            return true;
    }
    return false;
}

/* For kernels that do not count how often a thread has run. */
static enum read_status read_uncounted(struct observer *observer, struct observed_thread *thread)
{
    enum read_status status = read_frames_moving(observer->reader, &thread->python);
    struct activity after;

    if (observer->native && (!task_activity(observer->tasks, thread->task, &after) ||
                             after.sp != thread->activity.sp || after.pc != thread->activity.pc))
        return READ_UNSETTLED;
    return status;
}

static enum read_status read_sleeping(struct observer *observer, struct observed_thread *thread)
{
    if (attach_cuts_short(&thread->activity))
        thread->spare_until = observer->now + SPARE_TIME;
    if (observer->native) {
        native_capture_asleep(observer->native, &thread->python.native, thread->activity.pc,
                              thread->activity.sp);
        jit_mark(observer->jit);
    }
    if (!thread->task->arrivals)
        return read_uncounted(observer, thread);

    enum read_status status = read_frames(observer->reader, &thread->python);
    bool confirmed = read_frames_confirm(observer->reader);
    bool has_run = task_poll(observer->tasks, thread->task, observer->now);
    return confirmed && !has_run ? status : READ_UNSETTLED;
}

static enum read_status read_paused(struct observer *observer, struct observed_thread *thread, bool wants_pc,
                                    uint64_t *pc)
{
    CLEANUP(attach_resume)
    struct pause pause = attach_pause(observer->tracer, observer->process, thread->tid,
                                      wants_pc ? PC_PATIENCE : STOP_PATIENCE);

    if (pause.status == PAUSE_GONE)
        return READ_STALE;
    if (pause.status == PAUSE_REFUSED)
        return READ_UNSETTLED;
    if (pause.status == PAUSE_LATE)
        return read_frames_moving(observer->reader, &thread->python);
    if (wants_pc || (observer->jit && jit_wants_glance(observer->jit))) {
        attach_read_registers(&pause);
        *pc = arch_pc(&pause.registers);
    }
    if (observer->native) {
        native_capture(observer->native, &thread->python.native, &pause.registers);
        jit_mark(observer->jit);
    }
    return read_frames(observer->reader, &thread->python);
}

/* Of a thread that runs without the GIL. */
static bool may_be_in_jit_code(const struct observer *observer, const struct raw_stack *stack)
{
    const struct raw_frame *caller = stack->frames->len ? raw_frame_at(stack, 0) : NULL;

    return observer->jit && caller &&
           jit_wants_pc(observer->jit, hash_mix(caller->code_address, caller->position));
}

static enum read_status read_running(struct observer *observer, struct observed_thread *thread, bool insist)
{
    /* A stop that lands as a thread enters a long write cuts that short, so spare one that makes them. */
    bool may_stop = observer->tracer && observer->now >= thread->spare_until;
    bool wants_pc = may_stop && observer->native;
    uint64_t pc = 0;

    if (!may_stop || !(insist || wants_pc || holds_gil(observer, thread))) {
        enum read_status status = read_frames_moving(observer->reader, &thread->python);

        if (!may_stop || status != READ_OK)
            return status;
        wants_pc = !thread->python.stack.holds_gil;
        if (wants_pc && !may_be_in_jit_code(observer, &thread->python.stack))
            return status;
    }

    enum read_status status = read_paused(observer, thread, wants_pc, &pc);
    if (!read_frames_confirm(observer->reader))
        return READ_UNSETTLED;
    if (pc && observer->jit)
        jit_notice_pc(observer->jit, pc);
    return unwind_if_needed(observer) ? READ_UNSETTLED : status;
}

static enum read_status read_thread(struct observer *observer, struct observed_thread *thread)
{
    enum read_status status = READ_UNSETTLED;

    for (int attempt = 0; attempt < READ_ATTEMPTS && status == READ_UNSETTLED; attempt++) {
        thread->python.native.captured = false;
        if (!task_activity(observer->tasks, thread->task, &thread->activity))
            return READ_STALE;
        status = thread->activity.running ? read_running(observer, thread, attempt > 0)
                                          : read_sleeping(observer, thread);
        if (status != READ_OK)
            g_array_set_size(thread->python.stack.frames, 0);
    }
    return status;
}

static void merge_native(struct observer *observer, struct python_thread *thread, bool was_read)
{
    const struct raw_stack *stack = &thread->stack;

    thread->native.captured &= was_read;

    struct python_position *positions = native_unwind(observer->native, &thread->native, stack->frames->len);
    for (guint i = 0; i < stack->frames->len; i++)
        positions[i] =
            (struct python_position){raw_frame_at(stack, i)->address, raw_frame_at(stack, i)->anchor};
    native_merge(observer->native, &thread->native);
    if (!thread->generated)
        thread->generated = g_array_new(FALSE, FALSE, sizeof(struct jit_frame));
    jit_describe(observer->jit, thread->native.frames, thread->generated);
}

static void update_thread(struct observer *observer, struct observed_thread *thread)
{
    struct raw_stack *stack = &thread->python.stack;
    bool was_read = thread->task && (thread->python.states->len || observer->wishes & WISH_NATIVE);
    enum read_status status = READ_OK;

    g_ptr_array_add(observer->changed, thread);
    if (was_read)
        status = read_thread(observer, thread);
    if (status != READ_OK || !thread->python.states->len) {
        g_array_set_size(stack->frames, 0);
        stack->holds_gil = stack->in_finalizer = false;
    }
    if (observer->native)
        merge_native(observer, &thread->python, was_read && status == READ_OK);
    thread->unreadable = status == READ_UNSETTLED;
    observer->dropped += thread->unreadable;
    observer->roster->stale |= status == READ_STALE;
    thread->state = (thread->activity.running ? STATE_RUNNING : 0) |
                    (stack->holds_gil ? STATE_HOLDS_GIL : 0) |
                    (!stack->holds_gil && waits_for_gil(thread) ? STATE_WAITS_FOR_GIL : 0);
    if (thread->task) {
        thread->task->has_run =
            status != READ_OK || thread->activity.running || thread->python.native.worth_retrying;
        if (thread->activity.running)
            thread->task->last_ran = observer->now;
    }
}

static bool needs_reading(struct observer *observer, struct observed_thread *thread)
{
    bool states_changed = thread->states_before != thread->python.states->len;

    thread->states_before = thread->python.states->len;
    if (!thread->task || states_changed)
        return true;
    if (!thread->python.states->len)
        return observer->wishes & WISH_NATIVE && thread->task->has_run;
    /* A thread that has just woken shows first as the holder of the GIL. */
    if (!thread->task->has_run && !layout_is_free_threaded(&observer->runtime->layout) &&
        holds_gil(observer, thread))
        task_poll(observer->tasks, thread->task, observer->now);
    return thread->task->has_run;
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
    unwind_if_needed(observer);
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

    enum roster_status status = roster_refresh(observer->roster);
    if (status == ROSTER_LOST)
        return false;
    if (status == ROSTER_CHANGED) {
        tasks_relist(observer->tasks);
        match_threads(observer);
    }
    for (guint i = 0; i < observer->threads->len; i++)
        if (needs_reading(observer, observer->threads->pdata[i]))
            update_thread(observer, observer->threads->pdata[i]);
    keep_one_collector(observer);
    update_names(observer);
    if (observer->jit)
        follow_code(observer);
    return true;
}
