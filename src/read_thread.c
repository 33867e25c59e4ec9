#include "read_thread.h"

#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "target/core.h"

#define STOP_PATIENCE (200 * NS_PER_US)
/* A thread that is waiting for a CPU tells its PC only once it has one. */
#define PC_PATIENCE (20 * NS_PER_MS)
#define SPARE_TIME NS_PER_S

enum {
    READ_ATTEMPTS = 5
};

bool read_thread_begin_unwinding(struct observer *observer)
{
    if (observer->native || !observer->jit ||
        !(observer->wishes & (WISH_NATIVE | WISH_UNWOUND) || jit_is_present(observer->jit)))
        return false;
    if (!observer->tracer && !observer->process->core) {
        observer->store->unseen_frames = jit_is_present(observer->jit);
        return false;
    }
    observer->native = native_new(observer->process, observer->store->objects, observer->runtime->binary,
                                  runtime_eval_loop(observer->runtime));
    observer->native->helper = jit_unwind_helper(observer->jit);
    observer->native->patient = observer->wishes & WISH_PATIENCE;
    observer_forget(observer);
    return true;
}

static bool holds_gil(const struct observer *observer, const struct observed_thread *thread)
{
    for (guint i = 0; i < thread->python.states->len; i++)
        if (thread_state_holds_gil(observer->rosters[0]->view,
                                   &g_array_index(thread->python.states, struct thread_state, i)))
            return true;
    return false;
}

static bool waits_for_gil(const struct observed_thread *thread)
{
    for (guint i = 0; i < thread->python.states->len && thread->activity.syscall == SYS_futex; i++)
        if (thread_state_waits_for_gil(&g_array_index(thread->python.states, struct thread_state, i),
                                       thread->activity.arguments[0]))
            return true;
    return false;
}

/* For kernels that do not count how often a thread has run. */
static enum read_status read_uncounted(struct observer *observer, struct observed_thread *thread)
{
    enum read_status status = read_moving(observer->moving_reader, &thread->python);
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
        native_capture_asleep(observer->native, &thread->python.native, &thread->activity);
        jit_mark(observer->jit);
    }
    if (!thread->task->arrivals)
        return read_uncounted(observer, thread);

    enum read_status status = read_frames(observer->reader, &thread->python);
    bool confirmed = read_frames_confirm(observer->reader);
    bool has_run = task_poll(observer->tasks, thread->task, observer->now);
    return confirmed && !has_run ? status : READ_UNSETTLED;
}

/* For a thread that did not stop. One that has gone to sleep instead tells its PC by itself, and another
 * pyframetop will have let go in a moment; a debugger will not. */
static enum read_status read_unheld(struct observer *observer, struct observed_thread *thread,
                                    enum pause_status why, bool can_retry)
{
    if (why == PAUSE_GONE)
        return READ_STALE;
    if (can_retry && (why == PAUSE_REFUSED || task_is_asleep(observer->process->pid, thread->tid)))
        return READ_UNSETTLED;

    enum read_status status = read_moving(observer->moving_reader, &thread->python);
    /* It must not stand while symbols load. */
    if (observer->native && observer->native->patient)
        tracer_wait_for_stragglers(observer->tracer);
    return status;
}

static enum read_status read_paused(struct observer *observer, struct observed_thread *thread, bool wants_pc,
                                    bool is_last_attempt, uint64_t *pc)
{
    /* To a thread that writes a core into a pipe, a stop is a signal, and cuts the core short. */
    if (!thread->activity.is_not_ending && task_is_ending(observer->tasks, thread->task))
        return READ_STALE;

    struct tracee tracee = {observer->process->pid, thread->tid,
                            .drops_short_writes = observer->is_unbuffered};
    CLEANUP(attach_resume)
    struct pause pause = attach_pause(observer->tracer, tracee,
                                      wants_pc || observer->while_held ? PC_PATIENCE : STOP_PATIENCE);

    if (pause.status != PAUSE_HELD)
        return read_unheld(observer, thread, pause.status, wants_pc && !is_last_attempt);
    if (wants_pc || (observer->jit && jit_wants_glance(observer->jit))) {
        attach_read_registers(&pause);
        *pc = arch_pc(&pause.registers);
    }
    if (observer->native) {
        native_capture(observer->native, &thread->python.native, &pause.registers);
        jit_mark(observer->jit);
    }

    enum read_status status = read_frames(observer->reader, &thread->python);
    if (observer->while_held && status == READ_OK) {
        if (!read_frames_confirm(observer->reader))
            return READ_UNSETTLED;
        observer->while_held(observer->held_data, observer, thread);
    }
    return status;
}

/* Of a thread that runs without the GIL. */
static bool may_be_in_jit_code(const struct observer *observer, const struct raw_stack *stack)
{
    const struct raw_frame *caller = stack->frames->len ? raw_frame_at(stack, 0) : NULL;

    return observer->jit && caller &&
           jit_wants_pc(observer->jit, hash_mix(caller->code_address, caller->position));
}

static enum read_status read_running(struct observer *observer, struct observed_thread *thread, int attempt)
{
    /* A stop that lands as a thread enters a long write cuts that short, so spare one that makes them. */
    bool may_stop = observer->tracer && observer->now >= thread->spare_until;
    bool wants_pc = may_stop && observer->native;
    uint64_t pc = 0;

    if (!may_stop || !(attempt > 0 || wants_pc || holds_gil(observer, thread))) {
        enum read_status status = read_moving(observer->moving_reader, &thread->python);

        if (!may_stop || status != READ_OK)
            return status;
        wants_pc = !thread->python.stack.holds_gil;
        if (wants_pc && !may_be_in_jit_code(observer, &thread->python.stack))
            return status;
    }

    enum read_status status = read_paused(observer, thread, wants_pc, attempt == READ_ATTEMPTS - 1, &pc);
    if (!read_frames_confirm(observer->reader))
        return READ_UNSETTLED;
    if (pc && observer->jit)
        jit_notice_pc(observer->jit, pc);
    return read_thread_begin_unwinding(observer) ? READ_UNSETTLED : status;
}

static bool expects_to_stop(const struct observer *observer, const struct observed_thread *thread)
{
    return observer->tracer && thread->activity.running && (observer->native || holds_gil(observer, thread));
}

/* A thread that was late to stop, and now has, is not asleep of its own accord. */
static bool read_activity(struct observer *observer, struct observed_thread *thread)
{
    if (expects_to_stop(observer, thread) &&
        task_confirm_running(observer->tasks, thread->task, &thread->activity))
        return true;
    if (!task_activity(observer->tasks, thread->task, &thread->activity))
        return false;
    if (thread->activity.running || !observer->tracer || !observer->tracer->stragglers->len)
        return true;
    tracer_release_stragglers(observer->tracer);
    return task_activity(observer->tasks, thread->task, &thread->activity);
}

/* Of a core that is cut short, the inner frames may be all that is left. */
static enum read_status read_dead(struct observer *observer, struct observed_thread *thread)
{
    task_activity(observer->tasks, thread->task, &thread->activity);
    native_capture(observer->native, &thread->python.native,
                   &core_thread(observer->process->core, thread->tid)->registers);
    jit_mark(observer->jit);
    if (read_frames(observer->reader, &thread->python) != READ_OK || !read_frames_confirm(observer->reader)) {
        g_array_set_size(thread->python.stack.frames, 0);
        thread->python.stack.is_partial = true;
    }
    return READ_OK;
}

static enum read_status read_alive(struct observer *observer, struct observed_thread *thread, int attempt)
{
    if (!read_activity(observer, thread))
        return READ_STALE;
    return thread->activity.running ? read_running(observer, thread, attempt)
                                    : read_sleeping(observer, thread);
}

/* False if the native frames may be in a library that has gone since they were copied. */
static bool merge_native(struct observer *observer, struct python_thread *thread)
{
    const struct raw_stack *stack = &thread->stack;

    if (!observer->native)
        return true;

    struct python_position *positions = native_unwind(observer->native, &thread->native, stack->frames->len);
    for (guint i = 0; i < stack->frames->len; i++)
        positions[i] =
            (struct python_position){raw_frame_at(stack, i)->address, raw_frame_at(stack, i)->anchor};
    native_merge(observer->native, &thread->native);
    if (!thread->generated)
        thread->generated = g_array_new(FALSE, FALSE, sizeof(struct jit_frame));
    jit_describe(observer->jit, thread->native.frames, thread->generated);
    thread->may_compile_traces = jit_has_traces(observer->jit);
    return !thread->native.is_doubtful;
}

static void empty_stack(struct observer *observer, struct python_thread *thread)
{
    g_array_set_size(thread->stack.frames, 0);
    thread->stack.holds_gil = thread->stack.in_finalizer = thread->native.captured = false;
    merge_native(observer, thread);
}

static enum read_status read_with_retries(struct observer *observer, struct observed_thread *thread)
{
    enum read_status status = READ_UNSETTLED;

    thread->python.native.captured = false;
    for (int attempt = 0; attempt < READ_ATTEMPTS && status == READ_UNSETTLED; attempt++) {
        status =
            observer->process->core ? read_dead(observer, thread) : read_alive(observer, thread, attempt);
        if (status == READ_OK && !merge_native(observer, &thread->python))
            status = READ_UNSETTLED;
        if (status != READ_OK)
            empty_stack(observer, &thread->python);
    }
    return status;
}

void read_thread(struct observer *observer, struct observed_thread *thread)
{
    const struct raw_stack *stack = &thread->python.stack;
    enum read_status status = READ_OK;

    if (thread->task && (thread->python.states->len || observer->wishes & WISH_NATIVE))
        status = read_with_retries(observer, thread);
    else
        empty_stack(observer, &thread->python);
    g_ptr_array_add(observer->changed, thread);
    thread->unreadable = status == READ_UNSETTLED || stack->is_partial;
    observer->dropped += thread->unreadable;
    observer->rosters[0]->stale |= status == READ_STALE;
    thread->state = (thread->activity.running ? STATE_RUNNING : 0) |
                    (stack->holds_gil ? STATE_HOLDS_GIL : 0) |
                    (!stack->holds_gil && waits_for_gil(thread) ? STATE_WAITS_FOR_GIL : 0);
    if (thread->task) {
        /* The collection may be another thread's, and end while this one sleeps on. */
        thread->task->has_run = status != READ_OK || thread->activity.running ||
                                thread->python.native.worth_retrying || stack->in_finalizer;
        if (thread->activity.running)
            thread->task->last_ran = observer->now;
    }
}

bool read_thread_is_due(struct observer *observer, struct observed_thread *thread)
{
    bool states_changed = thread->states_before != thread->python.states->len;

    thread->states_before = thread->python.states->len;
    if (!thread->task || states_changed || (thread->may_be_renamed && observer->now >= thread->name_due))
        return true;
    if (!thread->python.states->len)
        return observer->wishes & WISH_NATIVE && thread->task->has_run;
    /* A thread that has just woken shows first as the holder of the GIL. */
    if (!thread->task->has_run && !layout_is_free_threaded(&observer->runtime->layout) &&
        holds_gil(observer, thread))
        task_poll(observer->tasks, thread->task, observer->now);
    return thread->task->has_run;
}
