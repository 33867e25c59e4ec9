#include "subject.h"

#include "base/clock.h"
#include "startup.h"
#include "target/children.h"
#include "target/memory.h"
#include "target/permission.h"
#include "task_stacks.h"

#define SHORTEST_SEARCH_INTERVAL (500 * NS_PER_US)
#define LONGEST_SEARCH_INTERVAL (100 * NS_PER_MS)
#define REST_PER_THREAD NS_PER_MS /* between looks at a program that is not Python */

enum {
    CPU_SPREAD = 32, /* samples */
    /* The next search comes after this part of the program's age. */
    STARTING_SEARCH_DIVISOR = 16,
    FOREIGN_SEARCH_DIVISOR = 4,
};

struct subject *subject_new(struct sampling *sampling, struct process *process, int parent)
{
    struct subject *subject = g_new0(struct subject, 1);

    subject->sampling = sampling;
    subject->process = process;
    subject->parent = parent;
    subject->program_since = clock_now();
    subject_forget_children(subject);
    return subject;
}

void subject_forget_children(struct subject *subject)
{
    subject->children_listed = INT64_MIN;
}

static void stop_observing(struct subject *subject)
{
    g_clear_pointer(&subject->async, task_stacks_free);
    g_clear_pointer(&subject->symbolizer, symbolizer_free);
    g_clear_pointer(&subject->observer, observer_free);
}

void subject_free(struct subject *subject)
{
    stop_observing(subject);
    g_clear_pointer(&subject->tasks, tasks_free);
    g_clear_error(&subject->failure);
    process_close(subject->process);
    g_free(subject);
}

struct tasks *subject_tasks(const struct subject *subject)
{
    return subject->observer ? subject->observer->tasks : subject->tasks;
}

/* A thread's samples are counted when they stop being alike, so a sleeping thread costs nothing a tick. */
static void count_run(struct sampling *sampling, struct observed_thread *thread)
{
    if (!thread->run_is_open || thread->run_start == sampling->facts.ticks)
        return;
    thread->run.count = sampling->facts.ticks - thread->run_start;
    sampling->samples += thread->run.count;
    sampling->running_samples += thread->run.state & STATE_RUNNING ? thread->run.count : 0;
    sampling->facts.unwind_failures += thread->run_unwind_failed ? thread->run.count : 0;
    backlog_add(sampling->backlog, &thread->run, thread->run_waiting);
    thread->run_start = sampling->facts.ticks;
    thread->run.time = sampling->due - sampling->start;
    thread->run.cpu_us = 0;
}

/* A late tick tends to come when the target makes a system call, which must not be blamed for the whole gap.
 * So a sample takes one period's worth, and the rest is spread over those that follow. */
static uint32_t take_cpu_us(const struct subject *subject, struct observed_thread *thread, int64_t now)
{
    const struct sampling *sampling = subject->sampling;
    struct task *task = thread->task;

    if (!sampling->options.measure_cpu || !task || !(thread->state & STATE_RUNNING))
        return 0;
    task_poll(subject->observer->tasks, task, now);
    if (!task->arrivals) /* the kernel does not count */
        return sampling->facts.period / NS_PER_US;

    int64_t used = (int64_t)(task->cpu_time - MIN(thread->cpu_counted, task->cpu_time));
    int64_t period = sampling->facts.period, gap = MAX(now - sampling->last_tick, MIN(used, period));

    thread->cpu_counted = task->cpu_time;
    if (!used)
        return 0;

    int64_t taken = MAX((int64_t)((double)used * period / gap) + thread->cpu_owed / CPU_SPREAD, 0);
    thread->cpu_owed += used - taken;
    return MIN((taken + NS_PER_US / 2) / NS_PER_US, MAX_SAMPLE_CPU_US);
}

void subject_count_runs(struct subject *subject)
{
    struct sampling *sampling = subject->sampling;

    if (subject->async)
        task_stacks_count_waiting(subject->async,
                                  (struct moment){sampling->facts.ticks, sampling->due - sampling->start});
    for (guint i = 0; subject->observer && i < subject->observer->threads->len; i++)
        count_run(sampling, subject->observer->threads->pdata[i]);
}

static void record_thread(struct subject *subject, struct observed_thread *thread, int64_t now)
{
    struct sampling *sampling = subject->sampling;
    const GArray *named = subject->async ? task_stacks_symbolize(subject->async, sampling->profile, thread)
                                         : symbolize(subject->symbolizer, &thread->python);
    uint32_t cpu_us = take_cpu_us(subject, thread, now);

    if (!named->len) {
        count_run(sampling, thread);
        thread->run_is_open = false;
        return;
    }

    struct sample sample = {
        .time = now - sampling->start,
        .thread = profile_intern_thread(
            sampling->profile, &(struct profile_thread){subject->process->pid, thread->tid, thread->name}),
        .state = thread->state,
        .cpu_us = cpu_us,
    };
    GArray *waiting = backlog_intern(sampling->backlog, named, &sample.stack);
    if (thread->run_is_open && !cpu_us && !waiting && !thread->run_waiting &&
        sample.stack == thread->run.stack && sample.state == thread->run.state &&
        sample.thread == thread->run.thread)
        return;
    count_run(sampling, thread);
    g_clear_pointer(&thread->run_waiting, g_array_unref);
    thread->run_waiting = waiting;
    thread->run_unwind_failed = symbolizer_saw_failure(subject->symbolizer);
    thread->run = sample;
    thread->run_is_open = true;
    thread->run_start = sampling->facts.ticks;
}

static void note_version(struct run_facts *facts, const char *version)
{
    g_auto(GStrv) seen = g_strsplit(facts->python, ", ", 0);
    g_autofree char *longer = g_strconcat(facts->python, *seen ? ", " : "", version, NULL);

    if (!g_strv_contains((const char *const *)seen, version) && strlen(longer) < sizeof facts->python)
        g_strlcpy(facts->python, longer, sizeof facts->python);
}

static void begin_observing(struct subject *subject)
{
    struct sampling *sampling = subject->sampling;
    struct observer *observer = subject->observer;

    observer_follow_code(observer, sampling->jit_store, sampling->options.native ? WISH_NATIVE : 0);
    subject->symbolizer = symbolizer_new(observer->runtime, sampler_naming(&sampling->options));
    symbolizer_use_profile(subject->symbolizer, sampling->profile);
    if (sampling->options.by_task)
        subject->async = task_stacks_new(observer, subject->symbolizer, sampling->backlog);
    for (const struct runtime *runtime = observer->runtime; runtime; runtime = runtime->next)
        note_version(&sampling->facts, runtime->version);
    g_clear_pointer(&subject->tasks, tasks_free);
    subject_forget_children(subject);
    subject->was_observed = subject->program_was_observed = true;
}

/* A process can put itself out of our reach at any time, as by changing its user. */
static bool check_program(struct subject *subject, GError **error)
{
    const struct process *process = subject->process;
    struct birthmark before = subject->birthmark;
    int namesake = subject->was_observed ? subject->parent ?: process->pid : 0;

    subject->birthmark = process_birthmark(process);
    if (subject->birthmark.value) {
        subject->program_was_observed &= subject->birthmark.value == before.value;
    } else if (child_may_be_python(namesake, process->pid) && !permission_check(process, error)) {
        subject->program_was_observed = false;
        return false;
    }
    return !subject->parent || child_check_own_memory(process, error);
}

/* Looks often while an interpreter is most likely to appear: just after a start or an exec. */
void subject_search(struct subject *subject, int64_t now)
{
    struct sampling *sampling = subject->sampling;

    if (subject->observer)
        return;
    g_clear_error(&subject->failure);
    if (check_program(subject, &subject->failure))
        subject->observer =
            observer_new(subject->process, sampling->options.nonblocking ? NULL : &sampling->tracer,
                         sampling->known_files, &subject->failure);
    if (subject->observer) {
        begin_observing(subject);
        return;
    }
    if (!subject->tasks) {
        subject->tasks = tasks_new(subject->process);
        tasks_relist(subject->tasks);
        subject_forget_children(subject);
    }

    int divisor =
        error_is(subject->failure, ERROR_NOT_READY) ? STARTING_SEARCH_DIVISOR : FOREIGN_SEARCH_DIVISOR;
    subject->searched_at = now;
    subject->next_search = now + CLAMP((now - subject->program_since) / divisor, SHORTEST_SEARCH_INTERVAL,
                                       LONGEST_SEARCH_INTERVAL);
}

void subject_restart(struct subject *subject)
{
    subject_count_runs(subject);
    stop_observing(subject);
    subject->program_since = clock_now();
    subject->next_search = 0;
}

/* A process that has not run is what it was. */
static bool is_worth_searching(struct subject *subject, int64_t now)
{
    if (!subject->next_search)
        return true;
    if (now < subject->next_look)
        return false;

    int64_t last_ran = tasks_last_ran(subject->tasks, now);
    int64_t other_threads = (int64_t)subject->tasks->all->len - 1;

    subject->next_look = now + MIN(other_threads * REST_PER_THREAD, LONGEST_SEARCH_INTERVAL);
    if (last_ran == now &&
        memory_read_word(subject->process, subject->birthmark.address) != subject->birthmark.value) {
        subject->program_since = now;
        return true;
    }
    /* A debugger leaves without making it run. */
    return now >= subject->next_search &&
           (last_ran >= subject->searched_at || error_is(subject->failure, ERROR_FAILED));
}

static bool sample(struct subject *subject, int64_t now)
{
    struct sampling *sampling = subject->sampling;
    struct observer *observer = subject->observer;

    if (subject->async)
        task_stacks_prepare(subject->async, now);
    if (!observer_look(observer, now))
        return false;
    for (guint i = 0; i < observer->changed->len; i++)
        record_thread(subject, observer->changed->pdata[i], now);
    if (subject->async && sampling->options.waiting_tasks)
        task_stacks_find_waiting(subject->async, sampling->profile,
                                 (struct moment){sampling->facts.ticks, now - sampling->start});
    sampling->facts.dropped += observer->dropped;
    sampling->unreadable += observer->dropped;
    return true;
}

bool subject_tick(struct subject *subject, int64_t now)
{
    if (subject->observer) {
        if (sample(subject, now))
            return true;
        subject_restart(subject);
    }
    if (!is_worth_searching(subject, now))
        return true;
    subject_search(subject, now);
    if (subject->observer && !sample(subject, now))
        subject_restart(subject);
    if (subject->observer || !process_has_ended(subject->process))
        return true;
    g_clear_error(&subject->failure);
    return false;
}

/* Just after an exec, a Python may not even have loaded its library. */
bool subject_is_awaited(const struct subject *subject, int64_t now)
{
    return subject->program_was_observed ||
           (now - subject->program_since <= STARTUP_TIME &&
            (subject->was_observed || error_is(subject->failure, ERROR_NOT_READY)));
}

void subject_use_profile(struct subject *subject)
{
    if (subject->async)
        task_stacks_forget(subject->async);
    if (subject->observer) {
        symbolizer_use_profile(subject->symbolizer, subject->sampling->profile);
        observer_forget(subject->observer);
    }
}
