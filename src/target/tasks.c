#include "target/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "target/core.h"
#include "target/libc.h"

/* The kernel adds to a thread's CPU time only at a timer tick or a switch, so the process's clock shows a
 * waking thread up to a tick late. Threads that ran within this time are therefore asked one by one. */
#define WATCH_TIME (2 * NS_PER_S)

/* When every thread is watched, the sum serves only to find new ones that Python does not know. */
#define AUDIT_INTERVAL (20 * NS_PER_MS)

enum {
    STAT_START = 160, /* bytes that hold the fields up to the flags */
    ENDING = 'X',
    RESERVED_DESCRIPTORS = 8192,
    WATCHED_POLLS = 3,
    FEW_THREADS = 4, /* asking each of so few costs no more than the other ways to see one wake */
};

static void task_free(struct task *task)
{
    close_fd(&task->stat);
    close_fd(&task->schedstat);
    close_fd(&task->syscall);
    close_fd(&task->children);
    g_free(task);
}

/* The other half is for processes, libraries and outputs. */
static int descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)MIN(limit.rlim_cur, INT_MAX) / 2;
}

void tasks_reserve_descriptors(void)
{
    int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, MIN(descriptor_limit(), RESERVED_DESCRIPTORS - 1));

    close_fd(&high);
}

struct tasks *tasks_new(const struct process *process)
{
    struct tasks *tasks = g_new0(struct tasks, 1);

    tasks->process = process;
    tasks->all = g_ptr_array_new_with_free_func((GDestroyNotify)task_free);
    tasks->by_tid = g_hash_table_new(NULL, NULL);
    tasks->descriptor_limit = descriptor_limit();
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    g_hash_table_unref(tasks->by_tid);
    g_ptr_array_unref(tasks->all);
    g_free(tasks);
}

int task_open_file(const struct process *process, int tid, const char *name)
{
    char path[64];

    g_snprintf(path, sizeof path, "task/%d/%s", tid, name);
    return openat(process->directory, path, O_RDONLY | O_CLOEXEC);
}

static bool read_task_file(const struct tasks *tasks, const struct task *task, const char *name, int *fd,
                           char *text, size_t size)
{
    if (*fd < 0 && (*fd = task_open_file(tasks->process, task->tid, name)) < 0)
        return false;

    ssize_t length = pread(*fd, text, size - 1, 0);
    if (*fd >= tasks->descriptor_limit)
        close_fd(fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool task_poll(struct tasks *tasks, struct task *task, int64_t now)
{
    char text[80] = "", *rest;

    if (!read_task_file(tasks, task, "schedstat", &task->schedstat, text, sizeof text) && errno == ESRCH)
        task->gone = true;

    /* "CPU_TIME TIME_WAITING ARRIVALS"; all 0 or no file at all, if the kernel does not count. */
    uint64_t cpu_time = strtoull(text, &rest, 10);
    strtoull(rest, &rest, 10);
    uint64_t arrivals = strtoull(rest, NULL, 10);

    if (arrivals && arrivals == task->arrivals && cpu_time == task->cpu_time)
        return false;
    if (task->arrivals || !arrivals)
        task->last_ran = now;
    task->cpu_time = cpu_time;
    task->arrivals = arrivals;
    task->has_run = true;
    return true;
}

/* "TID (NAME) STATE PARENT GROUP SESSION TERMINAL FOREGROUND FLAGS ...", where the name may hold anything. */
static const char *stat_field(const char *text, int after_name)
{
    const char *at = strrchr(text, ')');

    while (at && after_name--)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

/* The letter of its state, or ENDING. */
static char read_state(struct tasks *tasks, struct task *task)
{
    enum {
        FLAGS = 7,
        PF_EXITING = 0x4,
        PF_SIGNALED = 0x400,
    };
    char text[STAT_START] = "";

    read_task_file(tasks, task, "stat", &task->stat, text, sizeof text);
    if (strtoul(stat_field(text, FLAGS), NULL, 10) & (PF_EXITING | PF_SIGNALED))
        return ENDING;
    return *stat_field(text, 1);
}

bool task_is_ending(struct tasks *tasks, struct task *task)
{
    return read_state(tasks, task) == ENDING;
}

bool task_confirm_running(struct tasks *tasks, struct task *task, struct activity *activity)
{
    if (read_state(tasks, task) != 'R')
        return false;
    *activity = (struct activity){.running = true, .is_not_ending = true, .syscall = -1};
    return true;
}

bool task_activity(struct tasks *tasks, struct task *task, struct activity *activity)
{
    char text[256], *rest;

    if (tasks->process->core) {
        const struct registers *registers = &core_thread(tasks->process->core, task->tid)->registers;

        *activity = (struct activity){.sp = arch_sp(registers), .pc = arch_pc(registers)};
        activity->syscall = arch_interrupted_call(registers, activity->arguments);
        activity->running = activity->syscall < 0;
        return true;
    }
    *activity = (struct activity){.syscall = -1};
    if (!read_task_file(tasks, task, "syscall", &task->syscall, text, sizeof text)) {
        /* Only root may open the file of a process that has changed its user, though others may read it. */
        g_autofree char *state = process_status_value(tasks->process, task->tid, "State");

        task->gone |= !state;
        activity->running = state && *state == 'R';
        return state;
    }
    if (g_str_has_prefix(text, "running")) {
        activity->running = true;
        return true;
    }
    activity->syscall = strtol(text, &rest, 10);
    /* One that we have just let go is shown as blocked until its CPU wakes, which in a VM can take long. */
    if (activity->syscall < 0 && task_confirm_running(tasks, task, activity))
        return true;
    for (size_t i = 0; activity->syscall >= 0 && i < G_N_ELEMENTS(activity->arguments); i++)
        activity->arguments[i] = strtoull(rest, &rest, 16);
    activity->sp = strtoull(rest, &rest, 16);
    activity->pc = strtoull(rest, NULL, 16);
    return true;
}

bool task_is_asleep(int pid, int tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", pid, tid);
    CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[STAT_START] = "";

    return read(fd, text, sizeof text - 1) > 0 && !strchr("Rt", *stat_field(text, 1));
}

/* A debugger outside a container writes its own ids for threads. The C library has the inner ones. */
static int inner_tid_in_core(const struct process *process, int tid)
{
    uint64_t pthread = arch_thread_pointer(&core_thread(process->core, tid)->registers);

    return libc_read_thread(process, pthread).tid ?: tid;
}

static void add_task(struct tasks *tasks, int tid)
{
    const struct process *process = tasks->process;
    struct task *task = g_new(struct task, 1);

    *task = (struct task){.tid = tid, .inner_tid = tid, .has_run = true};
    task->schedstat = task->syscall = task->children = task->stat = -1;
    if (process->core)
        task->inner_tid = inner_tid_in_core(process, tid);
    if (process->in_pid_namespace)
        task->inner_tid = (int)process_status_number(process, tid, "NSpid");
    task->serial = tasks->version;
    /* One that has only just begun is likely to run again. */
    task->last_ran = tasks->version ? clock_now() : -WATCH_TIME;
    task_poll(tasks, task, clock_now());
    g_ptr_array_add(tasks->all, task);
    g_hash_table_insert(tasks->by_tid, GINT_TO_POINTER(tid), task);
}

/* A listing of /proc can skip threads while others end, though never the first. */
static bool has_ended(const struct tasks *tasks, const struct task *task, GHashTable *listed)
{
    char path[32];

    if (task->gone || g_hash_table_contains(listed, GINT_TO_POINTER(task->tid)))
        return task->gone;
    g_snprintf(path, sizeof path, "task/%d", task->tid);
    return task->tid == tasks->process->pid || faccessat(tasks->process->directory, path, F_OK, 0) != 0;
}

void tasks_relist(struct tasks *tasks)
{
    g_autoptr(GArray) tids = process_list_threads(tasks->process);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    bool changed = false;

    for (guint i = 0; i < tids->len; i++)
        g_hash_table_add(listed, GINT_TO_POINTER(g_array_index(tids, int, i)));
    for (guint i = tasks->all->len; i-- > 0;) {
        const struct task *task = tasks->all->pdata[i];

        if (has_ended(tasks, task, listed)) {
            g_hash_table_remove(tasks->by_tid, GINT_TO_POINTER(task->tid));
            g_ptr_array_remove_index(tasks->all, i);
            changed = true;
        }
    }
    for (guint i = 0; i < tids->len; i++)
        if (!g_hash_table_contains(tasks->by_tid, GINT_TO_POINTER(g_array_index(tids, int, i)))) {
            add_task(tasks, g_array_index(tids, int, i));
            changed = true;
        }
    tasks->version += changed;
    if (changed)
        tasks->relisted_at = clock_now();
}

static bool is_watched(const struct tasks *tasks, const struct task *task, int64_t now)
{
    return tasks->all->len <= FEW_THREADS || now - task->last_ran < WATCH_TIME;
}

static bool all_are_watched(const struct tasks *tasks, int64_t now)
{
    for (guint i = 0; i < tasks->all->len; i++)
        if (!is_watched(tasks, tasks->all->pdata[i], now))
            return false;
    return true;
}

static int64_t counted_time(const struct tasks *tasks)
{
    uint64_t sum = 0;

    for (guint i = 0; i < tasks->all->len; i++)
        sum += ((const struct task *)tasks->all->pdata[i])->cpu_time;
    return (int64_t)sum;
}

/* True if none has run since the last audit. */
static bool poll_each(struct tasks *tasks, int64_t now)
{
    bool still = tasks->all->len;

    for (guint i = 0; i < tasks->all->len; i++) {
        struct task *task = tasks->all->pdata[i];

        if (!task->has_run)
            task_poll(tasks, task, now);
        still &= !task->has_run && task->last_ran < tasks->audited_at;
    }
    return still;
}

/* The process's CPU clock is the sum of its threads' counters, to the nanosecond, plus that of threads
 * that have ended. While the sum works out, no thread has run but those that were asked. The clock is read
 * first, so that a thread which runs during the poll can upset the sum but never hide in it. */
void tasks_poll(struct tasks *tasks, int64_t now)
{
    int64_t clock = 0, excess = -1;

    if (process_main_has_ended(tasks->process) &&
        g_hash_table_contains(tasks->by_tid, GINT_TO_POINTER(tasks->process->pid)))
        tasks_relist(tasks);

    bool asks_each = all_are_watched(tasks, now);
    tasks->still = asks_each && poll_each(tasks, now);
    if (tasks->still || (asks_each && now < tasks->audited_at + AUDIT_INTERVAL))
        return;
    tasks->audited_at = now;
    for (int i = 0; i < WATCHED_POLLS && excess < 0; i++) {
        clock = clock_read(tasks->process->cpu_clock);
        for (guint j = 0; j < tasks->all->len; j++)
            if (is_watched(tasks, tasks->all->pdata[j], now))
                task_poll(tasks, tasks->all->pdata[j], now);
        excess = clock - counted_time(tasks) - tasks->unaccounted;
    }
    for (guint i = 0; i < tasks->all->len && excess; i++) {
        struct task *task = tasks->all->pdata[i];

        if (!is_watched(tasks, task, now)) {
            excess += (int64_t)task->cpu_time;
            task_poll(tasks, task, now);
            excess -= (int64_t)task->cpu_time;
        }
    }
    if (excess) {
        tasks_relist(tasks);
        tasks->unaccounted = clock - counted_time(tasks);
    }
}

int64_t tasks_last_ran(struct tasks *tasks, int64_t now)
{
    tasks_poll(tasks, now);

    /* A thread that has left the list has run, to its end. */
    int64_t last = MIN(tasks->relisted_at, now);
    for (guint i = 0; i < tasks->all->len; i++) {
        struct task *task = tasks->all->pdata[i];
        struct activity activity;

        /* The counters of one that stays on its CPU move only at the kernel's ticks. */
        if (task->has_run) {
            task_poll(tasks, task, now);
            task->has_run = task_activity(tasks, task, &activity) && activity.running;
        }
        if (task->has_run)
            task->last_ran = now;
        last = MAX(last, task->last_ran);
    }
    return tasks->all->len ? last : now;
}
