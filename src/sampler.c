#include "sampler.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/scheduling.h"
#include "family.h"

#define SHORTEST_SLEEP (3 * NS_PER_US) /* going to sleep takes longer than this */
#define SIGNAL_LATENCY NS_PER_MS
#define SUSPENSION (200 * NS_PER_MS) /* no busy machine wakes us this late */

struct sampler {
    struct sampling run;
    struct family *family;
    sigset_t signals;
    GRand *jitter;
    int64_t signals_checked;
    int64_t slot; /* each period is a slot, with one tick at a random time in it */
};

/* Two descriptors a thread save opening its files on each tick. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct sampler *sampler_new(int pid, bool launched, const struct sampler_options *options,
                            const sigset_t *signals, GError **error)
{
    struct sampler *sampler = g_new0(struct sampler, 1);

    raise_descriptor_limit();
    scheduling_wake_on_time();
    tracer_init(&sampler->run.tracer, launched ? pid : 0);
    sampler->run.options = *options;
    sampler->signals = *signals;
    sampler->jitter = g_rand_new_with_seed((guint32)clock_now());
    sampler->run.facts.native = options->native;
    sampler->run.objects = objects_new(&options->native_options);
    sampler->run.jit_store = jit_store_new(&sampler->run.options.jit, sampler->run.objects);
    sampler->run.backlog = backlog_new(sampler->run.objects, sampler_naming(options));
    sampler->run.known_files = known_files_new();
    sampler->family = family_new(&sampler->run, pid, launched, error);
    if (!sampler->family) {
        sampler_free(sampler);
        return NULL;
    }
    sampler->run.facts.period = NS_PER_S / options->rate;
    sampler->run.facts.start = clock_read(CLOCK_REALTIME);
    sampler->run.start = sampler->run.due = clock_now();
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    tracer_clear(&sampler->run.tracer);
    g_clear_pointer(&sampler->family, family_free);
    g_clear_pointer(&sampler->run.backlog, backlog_free);
    g_clear_pointer(&sampler->run.jit_store, jit_store_free);
    g_clear_pointer(&sampler->run.objects, objects_free);
    known_files_free(sampler->run.known_files);
    g_rand_free(sampler->jitter);
    g_free(sampler);
}

/* False once the target has ended. */
static bool tick(struct sampler *sampler, int64_t now)
{
    if (!family_tick(sampler->family, now))
        return false;
    backlog_advance(sampler->run.backlog);
    sampler->run.facts.ticks++;
    sampler->run.last_tick = now;
    return true;
}

/* Slots that have passed are dropped, not made up for. */
static void schedule(struct sampler *sampler)
{
    int64_t period = sampler->run.facts.period;
    int64_t next = MAX(sampler->slot + 1, (clock_now() - sampler->run.start) / period);

    sampler->run.facts.dropped += next - sampler->slot - 1;
    sampler->slot = next;
    sampler->run.due =
        sampler->run.start + next * period + g_rand_int_range(sampler->jitter, 0, (gint32)period);
}

/* False if one of the caller's signals came first. */
static bool sleep_until(struct sampler *sampler, int64_t time, siginfo_t *signal)
{
    for (int64_t now;
         (now = clock_now()) < time - SHORTEST_SLEEP || now - sampler->signals_checked > SIGNAL_LATENCY;) {
        struct timespec timeout = clock_timespec(MAX(time - now, 0));
        sigset_t awaited = sampler->signals;

        if (sampler->run.tracer.stragglers->len) {
            tracer_release_stragglers(&sampler->run.tracer);
            sigaddset(&awaited, SIGCHLD);
        }

        int number = sigtimedwait(&awaited, signal, &timeout);
        sampler->signals_checked = clock_now();
        if (number > 0 && number != SIGCHLD)
            return false;
    }
    return true;
}

/* Threads that stay as they are start new runs, so that none seems to span the gap. */
static void pass_over_suspension(struct sampler *sampler)
{
    int64_t missed = sampler->run.due;

    if (clock_now() - missed < MAX(SUSPENSION, 2 * sampler->run.facts.period))
        return;
    sampler->run.facts.dropped++;
    schedule(sampler);
    sampler->run.facts.suspended += sampler->run.start + sampler->slot * sampler->run.facts.period - missed;
    family_for_each(sampler->family, subject_count_runs);
}

static enum sampler_stop sample_until(struct sampler *sampler, int64_t deadline, siginfo_t *signal)
{
    for (;;) {
        bool is_due = sleep_until(sampler, MIN(sampler->run.due, deadline), signal);

        pass_over_suspension(sampler);
        if (!is_due)
            return SAMPLER_SIGNAL;
        if (sampler->run.due >= deadline)
            return SAMPLER_DEADLINE;
        if (!tick(sampler, clock_now()))
            return SAMPLER_TARGET_ENDED;
        schedule(sampler);
    }
}

struct stretch {
    struct sampler *sampler;
    int64_t deadline;
    siginfo_t *signal;
    enum sampler_stop stop;
};

static void sample_stretch(void *data)
{
    struct stretch *stretch = data;

    scheduling_wake_on_time();
    stretch->stop = sample_until(stretch->sampler, stretch->deadline, stretch->signal);
}

static void publish_facts(struct sampler *sampler)
{
    g_autofree char *jits = jit_store_list_jits(sampler->run.jit_store);
    g_autofree char *hooks = jit_store_list_hooks(sampler->run.jit_store);
    g_autofree char *valid_hooks =
        g_utf8_make_valid(hooks, MIN(strlen(hooks), sizeof sampler->run.facts.eval_hook - 4));

    g_strlcpy(sampler->run.facts.jits, jits, sizeof sampler->run.facts.jits);
    g_strlcpy(sampler->run.facts.eval_hook, valid_hooks, sizeof sampler->run.facts.eval_hook);
    sampler->run.facts.approximate_lines = sampler->run.jit_store->approximate_lines;
    *profile_facts(sampler->run.profile) = sampler->run.facts;
}

enum sampler_stop sampler_run(struct sampler *sampler, struct profile *profile, int64_t deadline,
                              siginfo_t *signal)
{
    /* Ids hold in one profile only. A new one may have the old one's address, but never its frames. */
    if (profile != sampler->run.profile || !profile_frame_count(profile)) {
        sampler->run.profile = profile;
        backlog_use_profile(sampler->run.backlog, profile);
        family_for_each(sampler->family, subject_use_profile);
    }

    struct stretch stretch = {.sampler = sampler, .deadline = deadline, .signal = signal};
    tracer_run(&sampler->run.tracer, sample_stretch, &stretch);
    family_for_each(sampler->family, subject_count_runs);
    backlog_settle(sampler->run.backlog);
    sampler->run.facts.duration = clock_now() - sampler->run.start;
    sampler->run.facts.paused = sampler->run.tracer.paused;
    publish_facts(sampler);
    return stretch.stop;
}

void sampler_set_native(struct sampler *sampler, bool native)
{
    family_for_each(sampler->family, subject_restart);
    sampler->run.options.native = native;
    sampler->run.facts.native |= native;
    objects_want_lines(sampler->run.objects);
    backlog_set_naming(sampler->run.backlog, sampler_naming(&sampler->run.options));
}

static void give_up_names(struct subject *subject)
{
    if (subject->observer)
        jit_give_up(subject->observer->jit);
}

void sampler_flush(struct sampler *sampler)
{
    family_for_each(sampler->family, give_up_names);
    backlog_flush(sampler->run.backlog);
    publish_facts(sampler);
}

const struct run_facts *sampler_facts(const struct sampler *sampler)
{
    return &sampler->run.facts;
}

void sampler_count(const struct sampler *sampler, uint64_t *all, uint64_t *running)
{
    *all = sampler->run.samples;
    *running = sampler->run.running_samples;
}

uint64_t sampler_unreadable(const struct sampler *sampler)
{
    return sampler->run.unreadable;
}

const uint64_t *sampler_time_split(const struct sampler *sampler)
{
    return backlog_time_split(sampler->run.backlog);
}

const struct jit_store *sampler_jit_store(const struct sampler *sampler)
{
    return sampler->run.jit_store;
}

const GError *sampler_failure(const struct sampler *sampler)
{
    return sampler->family->any_observed ? NULL : sampler->family->failure;
}

unsigned sampler_left_out(const struct sampler *sampler, const GError **example)
{
    *example = sampler->family->left_out_because;
    return g_hash_table_size(sampler->family->left_out);
}

void sampler_list_processes(const struct sampler *sampler, GArray *pids)
{
    for (guint i = 0; i < sampler->family->subjects->len; i++) {
        const struct process *process =
            ((const struct subject *)sampler->family->subjects->pdata[i])->process;

        if (!process_has_ended(process))
            g_array_append_val(pids, process->pid);
    }
}
