#include "attach.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define SPIN_TIME (40 * NS_PER_US)
#define LAST_PATIENCE (100 * NS_PER_MS)
#define WRITE_PATIENCE (500 * NS_PER_MS)
#define SLEEP_CHECK_INTERVAL NS_PER_MS
#define WATCH_INTERVAL (100 * NS_PER_MS)

enum {
    INTERRUPT_TRAP = SIGTRAP | PTRACE_EVENT_STOP << 8,
    /* With PTRACE_O_TRACESYSGOOD. If we are killed the kernel sends it on, and a plain SIGTRAP would kill. */
    SYSCALL_TRAP = SIGTRAP | 0x80,
    SPIN_AGAIN_EVERY = 16,
};

enum trace_event {
    EVENT_NONE,
    EVENT_STOPPED,
    EVENT_ENDED,
    EVENT_VANISHED, /* exec gave it its process's id, or another thread's exec took its place */
};

void attach_block_signals(sigset_t *blocked)
{
    sigaddset(blocked, SIGCHLD);
    sigaddset(blocked, SIGTSTP);
    sigaddset(blocked, SIGTTIN);
    sigaddset(blocked, SIGTTOU);
    sigprocmask(SIG_BLOCK, blocked, NULL);
    /* If we inherited SIG_IGN, the kernel would not tell us of stops. */
    signal(SIGCHLD, SIG_DFL);
}

static bool sends(long syscall)
{
    static const long transfers[] = {SYS_write,    SYS_writev,   SYS_pwritev2, SYS_sendto,  SYS_sendmsg,
                                     SYS_sendmmsg, SYS_sendfile, SYS_splice,   SYS_vmsplice};

    for (size_t i = 0; i < G_N_ELEMENTS(transfers); i++)
        if (syscall == transfers[i])
            return true;
    return false;
}

bool attach_cuts_short(const struct activity *call)
{
    if (call->syscall == SYS_recvfrom)
        return call->arguments[3] & MSG_WAITALL;
    /* A small write goes through whole or not at all. */
    if (call->syscall == SYS_write || call->syscall == SYS_sendto)
        return call->arguments[2] > PIPE_BUF;
    return sends(call->syscall);
}

/* The calls that fail with EINTR after a stop, by signal(7), though no handler ran. All others restart. */
static bool fails_after_stop(long syscall)
{
    static const long waits[] = {
        SYS_epoll_wait,   SYS_epoll_pwait,    SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop,   SYS_read,           SYS_readv,        SYS_preadv2,         SYS_recvfrom,
        SYS_recvmsg,      SYS_recvmmsg,       SYS_accept,       SYS_accept4,         SYS_connect,
        SYS_io_getevents, SYS_io_uring_enter,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        if (syscall == waits[i])
            return true;
    return sends(syscall);
}

/* The stop may have landed just as the thread went to sleep. */
static void restart_broken_wait(int tid)
{
    if (ptrace(PTRACE_PEEKUSER, tid, (long)ARCH_USER_SYSCALL_RESULT, 0) == -EINTR &&
        fails_after_stop(ptrace(PTRACE_PEEKUSER, tid, (long)ARCH_USER_SYSCALL, 0)))
        ptrace(PTRACE_POKEUSER, tid, (long)ARCH_USER_SYSCALL_RESULT, (long)-ERESTARTNOHAND);
}

void attach_read_registers(struct pause *pause)
{
    ptrace(PTRACE_GETREGSET, pause->thread.tid, NT_PRSTATUS,
           &(struct iovec){&pause->registers, sizeof pause->registers});
}

/* Leaves the event unconsumed: then a signal that the thread was about to get is still delivered if we are
 * killed now, and the exit status of a command that we started stays for whoever waits for that. */
static enum trace_event peek_event(struct pause *pause)
{
    siginfo_t info = {0};

    if (waitid(P_PID, pause->thread.tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return EVENT_VANISHED;
    if (!info.si_pid || info.si_code == CLD_STOPPED)
        return EVENT_NONE;
    if (info.si_code != CLD_TRAPPED)
        return EVENT_ENDED;
    pause->cause = info.si_status == INTERRUPT_TRAP ? STOP_ASKED_FOR
                   : info.si_status == SYSCALL_TRAP ? STOP_AT_CALL
                                                    : STOP_BY_OTHERS;
    /* A job-control stop has PTRACE_EVENT_STOP above its signal, which has been delivered already. */
    pause->signal = info.si_status < NSIG ? info.si_status : 0;
    return EVENT_STOPPED;
}

static void add_straggler(struct tracer *tracer, struct tracee thread)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tracer->stragglers_lock);

    g_array_append_val(tracer->stragglers, thread);
}

static struct tracee remove_straggler(struct tracer *tracer, guint index)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tracer->stragglers_lock);
    struct tracee late = g_array_index(tracer->stragglers, struct tracee, index);

    g_array_remove_index(tracer->stragglers, index);
    return late;
}

/* Only its tracer can interrupt a thread. Waiting does not tell: that works on any child of ours. */
static void add_main_thread_if_traced(struct tracer *tracer, struct tracee thread)
{
    if (ptrace(PTRACE_INTERRUPT, thread.pid, 0, 0) == 0)
        add_straggler(
            tracer, (struct tracee){thread.pid, thread.pid, .drops_short_writes = thread.drops_short_writes});
}

static enum pause_status settle(struct pause *pause, enum trace_event event)
{
    switch (event) {
    case EVENT_STOPPED:
        return PAUSE_HELD;
    case EVENT_NONE:
        /* Another thread's exec puts that one, untraced, in the place of the main thread. */
        if (pause->thread.tid == pause->thread.pid && !pause->thread.write.stage)
            add_main_thread_if_traced(pause->tracer, pause->thread);
        else
            add_straggler(pause->tracer, pause->thread);
        return PAUSE_LATE;
    case EVENT_ENDED:
        /* It stays a zombie, hidden from its parent, until its tracer has waited for it. */
        if (pause->thread.tid != pause->tracer->own_child)
            waitpid(pause->thread.tid, NULL, __WALL | WNOHANG);
        break;
    case EVENT_VANISHED:
        add_main_thread_if_traced(pause->tracer, pause->thread);
        break;
    }
    return PAUSE_GONE;
}

static bool await_child_signal(int64_t time)
{
    struct timespec timeout = clock_timespec(MAX(time, 0));
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    return sigtimedwait(&child, NULL, &timeout) > 0;
}

/* False if there is no point in waiting on. A thread that sleeps though it was asked to stop, as in vfork or
 * on a disk, may do so for ever. */
static bool await_news(const struct tracee *thread, int64_t deadline)
{
    int64_t left = deadline - clock_now();

    return left > 0 && (await_child_signal(MIN(left, SLEEP_CHECK_INTERVAL)) || left < SLEEP_CHECK_INTERVAL ||
                        !task_is_asleep(thread->pid, thread->tid));
}

/* A thread on another CPU stops sooner than ours could go to sleep and wake. One that shares our CPU, or
 * waits for its own, does not, so spinning is given up for a while when it fails. */
static enum trace_event await_event(struct pause *pause, int64_t patience)
{
    struct tracer *tracer = pause->tracer;
    enum trace_event event = peek_event(pause);

    if (tracer->slow_stops < 2 || tracer->slow_stops % SPIN_AGAIN_EVERY == 0)
        while (event == EVENT_NONE && clock_now() < pause->since + SPIN_TIME)
            event = peek_event(pause);
    tracer->slow_stops = event == EVENT_NONE ? tracer->slow_stops + 1 : 0;
    while (event == EVENT_NONE && await_news(&pause->thread, pause->since + patience)) {
        tracer_release_stragglers(tracer);
        event = peek_event(pause);
    }
    return event;
}

static bool take_straggler(struct tracer *tracer, struct tracee *thread)
{
    for (guint i = 0; i < tracer->stragglers->len; i++)
        if (g_array_index(tracer->stragglers, struct tracee, i).tid == thread->tid) {
            *thread = remove_straggler(tracer, i);
            return true;
        }
    return false;
}

struct pause attach_pause(struct tracer *tracer, struct tracee thread, int64_t patience)
{
    struct pause pause = {.tracer = tracer, .thread = thread};
    bool was_asked = take_straggler(tracer, &pause.thread);
    int tid = thread.tid;

    tracer->current = tid == thread.pid ? 0 : tid;
    if (!was_asked && ptrace(PTRACE_SEIZE, tid, 0, (long)PTRACE_O_TRACESYSGOOD) != 0) {
        pause.status = errno == ESRCH ? PAUSE_GONE : PAUSE_REFUSED;
        return pause;
    }
    pause.since = clock_now();
    if (!was_asked)
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    pause.status = settle(&pause, await_event(&pause, patience));
    return pause;
}

static bool goes_on_writing(struct pause *pause)
{
    struct tracee *thread = &pause->thread;

    return thread->drops_short_writes &&
           cut_write_advance(&thread->write, thread->tid, pause->cause, !pause->tracer->is_leaving);
}

void attach_resume(struct pause *pause)
{
    if (pause->status != PAUSE_HELD)
        return;
    restart_broken_wait(pause->thread.tid);
    /* Detaching fails only if it was killed meanwhile, and then it must be waited for. */
    if (goes_on_writing(pause) || ptrace(PTRACE_DETACH, pause->thread.tid, 0, (long)pause->signal) != 0)
        add_straggler(pause->tracer, pause->thread);
    pause->tracer->paused += clock_now() - pause->since;
}

void tracer_release_stragglers(struct tracer *tracer)
{
    /* Those that are still late go to the end. */
    for (guint left = tracer->stragglers->len; left > 0; left--) {
        CLEANUP(attach_resume) struct pause pause = {.tracer = tracer, .thread = remove_straggler(tracer, 0)};

        pause.since = clock_now();
        pause.status = settle(&pause, peek_event(&pause));
    }
}

void tracer_wait_for_stragglers(struct tracer *tracer)
{
    int64_t deadline = clock_now() + LAST_PATIENCE;

    tracer_release_stragglers(tracer);
    for (guint i = 0; i < tracer->stragglers->len;) {
        struct tracee late = g_array_index(tracer->stragglers, struct tracee, i);

        if (task_is_asleep(late.pid, late.tid) || !await_news(&late, deadline)) {
            i++;
        } else {
            tracer_release_stragglers(tracer);
            i = 0;
        }
    }
}

static bool any_is_writing(const struct tracer *tracer)
{
    for (guint i = 0; i < tracer->stragglers->len; i++)
        if (g_array_index(tracer->stragglers, struct tracee, i).write.stage)
            return true;
    return false;
}

/* A write whose reader stalls has to stay short after all. */
static void leave_stragglers(struct tracer *tracer)
{
    int64_t deadline = clock_now() + WRITE_PATIENCE;

    tracer_wait_for_stragglers(tracer);
    while (any_is_writing(tracer) && clock_now() < deadline) {
        await_child_signal(deadline - clock_now());
        tracer_release_stragglers(tracer);
    }
    if (!any_is_writing(tracer))
        return;
    tracer->is_leaving = true;
    for (guint i = 0; i < tracer->stragglers->len; i++)
        ptrace(PTRACE_INTERRUPT, g_array_index(tracer->stragglers, struct tracee, i).tid, 0, 0);
    tracer_wait_for_stragglers(tracer);
    tracer->is_leaving = false;
}

struct errand {
    struct tracer *tracer;
    worker_function *work;
    void *data;
};

static void run_errand(void *data)
{
    const struct errand *errand = data;

    errand->work(errand->data);
    errand->tracer->current = 0;
    leave_stragglers(errand->tracer);
}

static void reap_if_ended(int tid)
{
    if (peek_event(&(struct pause){.thread.tid = tid}) == EVENT_ENDED)
        waitpid(tid, NULL, __WALL | WNOHANG);
}

/* An exec kills the other threads and waits for their tracer to reap them, though not the main one. It holds
 * a lock meanwhile that PTRACE_SEIZE needs, and before Linux 5.7 reading memory too. So a second thread has
 * to look out for the tracer. */
static void break_exec_deadlock(void *data)
{
    struct tracer *tracer = ((const struct errand *)data)->tracer;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&tracer->stragglers_lock);
    int current = tracer->current;

    if (current)
        reap_if_ended(current);
    for (guint i = 0; i < tracer->stragglers->len; i++) {
        struct tracee late = g_array_index(tracer->stragglers, struct tracee, i);

        if (late.tid != late.pid)
            reap_if_ended(late.tid);
    }
}

void tracer_run(struct tracer *tracer, worker_function *work, void *data)
{
    if (!tracer->worker)
        tracer->worker = worker_new(TRACER_NAME);
    worker_call(tracer->worker, run_errand, break_exec_deadlock, WATCH_INTERVAL,
                &(struct errand){tracer, work, data});
    /* A thread that has not stopped cannot be detached. Only the end of its tracer frees it. */
    if (tracer->stragglers->len) {
        g_clear_pointer(&tracer->worker, worker_free);
        g_array_set_size(tracer->stragglers, 0);
    }
}

void tracer_init(struct tracer *tracer, int own_child)
{
    tasks_reserve_descriptors();
    *tracer = (struct tracer){.stragglers = g_array_new(FALSE, FALSE, sizeof(struct tracee)),
                              .own_child = own_child};
    g_mutex_init(&tracer->stragglers_lock);
}

void tracer_clear(struct tracer *tracer)
{
    g_clear_pointer(&tracer->worker, worker_free);
    g_mutex_clear(&tracer->stragglers_lock);
    g_array_unref(tracer->stragglers);
}
