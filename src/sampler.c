#include "sampler.h"

#include <linux/sched.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backlog.h"
#include "base/clock.h"
#include "observer.h"
#include "symbolize.h"
#include "task_stacks.h"

#define SHORTEST_SLEEP (3 * NS_PER_US) /* going to sleep takes longer than this */
#define SHORTEST_SLICE (100 * NS_PER_US)
#define SIGNAL_LATENCY NS_PER_MS
#define SHORTEST_SEARCH_INTERVAL NS_PER_MS
#define LONGEST_SEARCH_INTERVAL (100 * NS_PER_MS)

enum {
    CPU_SPREAD = 32 /* samples */
};

struct sampler {
    struct sampler_options options;
    struct process *process;
    struct tracer tracer;
    struct observer *observer; /* NULL while the process runs no interpreter that we can read */
    struct symbolizer *symbolizer;
    struct task_stacks *tasks; /* only with --async */
    struct objects *objects;
    struct jit_store *jit_store;
    struct backlog *backlog;
    GError *failure;
    int64_t lost_at, next_search;
    struct profile *profile;
    struct run_facts facts;
    uint64_t samples, running_samples;
    sigset_t signals;
    GRand *jitter;
    int64_t start, due, last_tick, signals_checked;
    int64_t slot; /* each period is a slot, with one tick at a random time in it */
};

static struct tracer *tracer_of(struct sampler *sampler)
{
    return sampler->options.nonblocking ? NULL : &sampler->tracer;
}

struct naming_options sampler_naming(const struct sampler_options *options)
{
    return (struct naming_options){options->full_filenames, options->native, options->jit.compilers};
}

static void begin_observing(struct sampler *sampler, struct observer *observer)
{
    sampler->observer = observer;
    observer_follow_code(observer, sampler->jit_store, sampler->options.native ? WISH_NATIVE : 0);
    sampler->symbolizer = symbolizer_new(observer->runtime, sampler_naming(&sampler->options));
    symbolizer_use_profile(sampler->symbolizer, sampler->profile);
    if (sampler->options.by_task)
        sampler->tasks = task_stacks_new(observer, sampler->symbolizer, sampler->backlog);
    g_strlcpy(sampler->facts.python, observer->runtime->version, sizeof sampler->facts.python);
    g_clear_error(&sampler->failure);
}

/* Two descriptors a thread save opening its files on each tick. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* On a CPU that it shares with the target, a sampler that waits for its turn misses short bursts of work.
 * From Linux 6.12 a thread that asks for short slices preempts others on waking; it gets no more time. */
static void ask_to_wake_on_time(void)
{
    /* The start of the kernel's struct sched_attr, whose header clashes with the C library's. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } scheduling = {0};

    prctl(PR_SET_TIMERSLACK, 1);
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) == 0 &&
        scheduling.policy == SCHED_OTHER) {
        scheduling.slice = SHORTEST_SLICE;
        scheduling.flags = SCHED_FLAG_RESET_ON_FORK;
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    }
}

static bool open_target(struct sampler *sampler, int pid, bool launched, GError **error)
{
    g_autoptr(GError) cause = NULL;

    sampler->process = process_open(pid, &cause);
    if (launched && (sampler->process || error_is(cause, ERROR_GONE))) {
        fail_as(&sampler->failure, ERROR_NOT_READY, "the command ended before it could be sampled");
        return true;
    }
    if (!sampler->process) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }

    struct observer *observer = observer_new_patiently(sampler->process, tracer_of(sampler), error);
    if (observer)
        begin_observing(sampler, observer);
    return observer;
}

struct sampler *sampler_new(int pid, bool launched, const struct sampler_options *options,
                            const sigset_t *signals, GError **error)
{
    struct sampler *sampler = g_new0(struct sampler, 1);

    raise_descriptor_limit();
    ask_to_wake_on_time();
    tracer_init(&sampler->tracer, launched ? pid : 0);
    sampler->options = *options;
    sampler->signals = *signals;
    sampler->jitter = g_rand_new_with_seed((guint32)clock_now());
    sampler->facts.native = options->native;
    sampler->objects = objects_new(&options->native_options);
    sampler->jit_store = jit_store_new(&sampler->options.jit, sampler->objects);
    sampler->backlog = backlog_new(sampler->objects, sampler_naming(options));
    if (!open_target(sampler, pid, launched, error)) {
        sampler_free(sampler);
        return NULL;
    }
    sampler->facts.period = NS_PER_S / options->rate;
    sampler->facts.start = clock_read(CLOCK_REALTIME);
    sampler->start = sampler->due = sampler->lost_at = clock_now();
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    tracer_clear(&sampler->tracer);
    g_clear_pointer(&sampler->tasks, task_stacks_free);
    g_clear_pointer(&sampler->symbolizer, symbolizer_free);
    g_clear_pointer(&sampler->observer, observer_free);
    g_clear_pointer(&sampler->backlog, backlog_free);
    g_clear_pointer(&sampler->jit_store, jit_store_free);
    g_clear_pointer(&sampler->objects, objects_free);
    g_clear_pointer(&sampler->process, process_close);
    g_clear_error(&sampler->failure);
    g_rand_free(sampler->jitter);
    g_free(sampler);
}

/* A thread's samples are counted when they stop being alike, so a sleeping thread costs nothing a tick. */
static void count_run(struct sampler *sampler, struct observed_thread *thread)
{
    if (!thread->run_is_open || thread->run_start == sampler->facts.ticks)
        return;
    thread->run.count = sampler->facts.ticks - thread->run_start;
    sampler->samples += thread->run.count;
    sampler->running_samples += thread->run.state & STATE_RUNNING ? thread->run.count : 0;
    sampler->facts.unwind_failures += thread->run_unwind_failed ? thread->run.count : 0;
    backlog_add(sampler->backlog, &thread->run, thread->run_waiting);
    thread->run_start = sampler->facts.ticks;
    thread->run.time = sampler->due - sampler->start;
    thread->run.cpu_us = 0;
}

/* A late tick tends to come when the target makes a system call, which must not be blamed for the whole gap.
 * So a sample takes one period's worth, and the rest is spread over those that follow. */
static uint32_t take_cpu_us(struct sampler *sampler, struct observed_thread *thread, int64_t now)
{
    struct task *task = thread->task;

    if (!sampler->options.measure_cpu || !task || !(thread->state & STATE_RUNNING))
        return 0;
    task_poll(sampler->observer->tasks, task, now);
    if (!task->arrivals) /* the kernel does not count */
        return sampler->facts.period / NS_PER_US;

    int64_t used = (int64_t)(task->cpu_time - MIN(thread->cpu_counted, task->cpu_time));
    int64_t period = sampler->facts.period, gap = MAX(now - sampler->last_tick, MIN(used, period));

    thread->cpu_counted = task->cpu_time;
    if (!used)
        return 0;

    int64_t taken = MAX((int64_t)((double)used * period / gap) + thread->cpu_owed / CPU_SPREAD, 0);
    thread->cpu_owed += used - taken;
    return MIN((taken + NS_PER_US / 2) / NS_PER_US, MAX_SAMPLE_CPU_US);
}

static void count_all_runs(struct sampler *sampler)
{
    if (sampler->tasks)
        task_stacks_count_waiting(sampler->tasks,
                                  (struct moment){sampler->facts.ticks, sampler->due - sampler->start});
    for (guint i = 0; sampler->observer && i < sampler->observer->threads->len; i++)
        count_run(sampler, sampler->observer->threads->pdata[i]);
}

static void record_thread(struct sampler *sampler, struct observed_thread *thread, int64_t now)
{
    const GArray *named = sampler->tasks ? task_stacks_symbolize(sampler->tasks, sampler->profile, thread)
                                         : symbolize(sampler->symbolizer, &thread->python);
    uint32_t cpu_us = take_cpu_us(sampler, thread, now);

    if (!named->len) {
        count_run(sampler, thread);
        thread->run_is_open = false;
        return;
    }

    struct sample sample = {
        .time = now - sampler->start,
        .thread = profile_intern_thread(
            sampler->profile, &(struct profile_thread){sampler->process->pid, thread->tid, thread->name}),
        .state = thread->state,
        .cpu_us = cpu_us,
    };
    GArray *waiting = backlog_intern(sampler->backlog, named, &sample.stack);
    if (thread->run_is_open && !cpu_us && !waiting && !thread->run_waiting &&
        sample.stack == thread->run.stack && sample.state == thread->run.state &&
        sample.thread == thread->run.thread)
        return;
    count_run(sampler, thread);
    g_clear_pointer(&thread->run_waiting, g_array_unref);
    thread->run_waiting = waiting;
    thread->run_unwind_failed = symbolizer_saw_failure(sampler->symbolizer);
    thread->run = sample;
    thread->run_is_open = true;
    thread->run_start = sampler->facts.ticks;
}

/* Looks often while an interpreter is most likely to appear: just after a start or an exec. */
static void search(struct sampler *sampler, int64_t now)
{
    g_autoptr(GError) error = NULL;
    struct observer *observer = observer_new(sampler->process, tracer_of(sampler), &error);

    if (observer)
        begin_observing(sampler, observer);
    else if (sampler->failure && error_is(sampler->failure, ERROR_NOT_READY) &&
             !process_has_ended(sampler->process)) {
        g_clear_error(&sampler->failure);
        sampler->failure = g_steal_pointer(&error);
    }
    sampler->next_search =
        now + CLAMP((now - sampler->lost_at) / 16, SHORTEST_SEARCH_INTERVAL, LONGEST_SEARCH_INTERVAL);
}

static void end_observing(struct sampler *sampler, int64_t now)
{
    count_all_runs(sampler);
    g_clear_pointer(&sampler->tasks, task_stacks_free);
    g_clear_pointer(&sampler->symbolizer, symbolizer_free);
    g_clear_pointer(&sampler->observer, observer_free);
    sampler->lost_at = sampler->next_search = now;
}

/* False once the process has ended. */
static bool tick(struct sampler *sampler, int64_t now)
{
    if (!sampler->process)
        return false;
    if (!sampler->observer && now >= sampler->next_search) {
        search(sampler, now);
        if (!sampler->observer && process_has_ended(sampler->process))
            return false;
    }

    struct observer *observer = sampler->observer;
    if (sampler->tasks)
        task_stacks_prepare(sampler->tasks, now);
    if (observer && !observer_look(observer, now)) {
        end_observing(sampler, now);
    } else if (observer) {
        for (guint i = 0; i < observer->changed->len; i++)
            record_thread(sampler, observer->changed->pdata[i], now);
        if (sampler->tasks && sampler->options.waiting_tasks)
            task_stacks_find_waiting(sampler->tasks, sampler->profile,
                                     (struct moment){sampler->facts.ticks, now - sampler->start});
        sampler->facts.dropped += observer->dropped;
    }
    backlog_advance(sampler->backlog);
    sampler->facts.ticks++;
    sampler->last_tick = now;
    return true;
}

/* Slots that have passed are dropped, not made up for. */
static void schedule(struct sampler *sampler)
{
    int64_t period = sampler->facts.period;
    int64_t next = MAX(sampler->slot + 1, (clock_now() - sampler->start) / period);

    sampler->facts.dropped += next - sampler->slot - 1;
    sampler->slot = next;
    sampler->due = sampler->start + next * period + g_rand_int_range(sampler->jitter, 0, (gint32)period);
}

/* False if one of the caller's signals came first. */
static bool sleep_until(struct sampler *sampler, int64_t time, siginfo_t *signal)
{
    for (int64_t now;
         (now = clock_now()) < time - SHORTEST_SLEEP || now - sampler->signals_checked > SIGNAL_LATENCY;) {
        struct timespec timeout = clock_timespec(MAX(time - now, 0));
        sigset_t awaited = sampler->signals;

        if (sampler->tracer.stragglers->len) {
            tracer_release_stragglers(&sampler->tracer);
            sigaddset(&awaited, SIGCHLD);
        }

        int number = sigtimedwait(&awaited, signal, &timeout);
        sampler->signals_checked = clock_now();
        if (number > 0 && number != SIGCHLD)
            return false;
    }
    return true;
}

static enum sampler_stop sample_until(struct sampler *sampler, int64_t deadline, siginfo_t *signal)
{
    while (sleep_until(sampler, MIN(sampler->due, deadline), signal)) {
        if (sampler->due >= deadline)
            return SAMPLER_DEADLINE;
        if (!tick(sampler, clock_now()))
            return SAMPLER_TARGET_ENDED;
        schedule(sampler);
    }
    return SAMPLER_SIGNAL;
}

static void publish_facts(struct sampler *sampler)
{
    g_autofree char *jits = jit_store_list_jits(sampler->jit_store);
    g_autofree char *hooks = jit_store_list_hooks(sampler->jit_store);
    g_autofree char *valid_hooks =
        g_utf8_make_valid(hooks, MIN(strlen(hooks), sizeof sampler->facts.eval_hook - 4));

    g_strlcpy(sampler->facts.jits, jits, sizeof sampler->facts.jits);
    g_strlcpy(sampler->facts.eval_hook, valid_hooks, sizeof sampler->facts.eval_hook);
    sampler->facts.approximate_lines = sampler->jit_store->approximate_lines;
    *profile_facts(sampler->profile) = sampler->facts;
}

enum sampler_stop sampler_run(struct sampler *sampler, struct profile *profile, int64_t deadline,
                              siginfo_t *signal)
{
    /* Ids hold in one profile only. A new one may have the old one's address, but never its frames. */
    if (profile != sampler->profile || !profile_frame_count(profile)) {
        sampler->profile = profile;
        backlog_use_profile(sampler->backlog, profile);
        if (sampler->tasks)
            task_stacks_forget(sampler->tasks);
        if (sampler->observer) {
            symbolizer_use_profile(sampler->symbolizer, profile);
            observer_forget(sampler->observer);
        }
    }

    enum sampler_stop stop = sample_until(sampler, deadline, signal);
    tracer_wait_for_stragglers(&sampler->tracer);
    count_all_runs(sampler);
    backlog_settle(sampler->backlog);
    sampler->facts.duration = clock_now() - sampler->start;
    sampler->facts.paused = sampler->tracer.paused;
    publish_facts(sampler);
    return stop;
}

/* The next tick finds the interpreter again, as after an exec. */
void sampler_set_native(struct sampler *sampler, bool native)
{
    end_observing(sampler, clock_now());
    sampler->options.native = native;
    sampler->facts.native |= native;
    objects_want_lines(sampler->objects);
    backlog_set_naming(sampler->backlog, sampler_naming(&sampler->options));
}

void sampler_flush(struct sampler *sampler)
{
    if (sampler->observer)
        jit_give_up(sampler->observer->jit);
    backlog_flush(sampler->backlog);
    publish_facts(sampler);
}

void sampler_release_threads(struct sampler *sampler)
{
    tracer_release_stragglers(&sampler->tracer);
}

const struct run_facts *sampler_facts(const struct sampler *sampler)
{
    return &sampler->facts;
}

void sampler_count(const struct sampler *sampler, uint64_t *all, uint64_t *running)
{
    *all = sampler->samples;
    *running = sampler->running_samples;
}

const uint64_t *sampler_time_split(const struct sampler *sampler)
{
    return backlog_time_split(sampler->backlog);
}

const struct jit_store *sampler_jit_store(const struct sampler *sampler)
{
    return sampler->jit_store;
}

const GError *sampler_failure(const struct sampler *sampler)
{
    return sampler->failure;
}
