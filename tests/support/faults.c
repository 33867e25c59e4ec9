#include "support/faults.h"

#include <signal.h>
#include <unistd.h>

#include "formats/load.h"

enum {
    ROUND_TIMEOUT_S = 90
};

bool begin_round(int round, int usually)
{
    const char *repeats = g_getenv("PYFRAMETOP_REPEATS");

    keep(NULL); /* whose first call sets an alarm for the whole test */
    alarm(ROUND_TIMEOUT_S);
    return round < (repeats ? strtol(repeats, NULL, 10) : usually);
}

void dawdle(int milliseconds)
{
    g_usleep(g_random_int_range(0, 1000 * milliseconds));
}

const char *status_of(int tid, const char *key)
{
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents(format("/proc/%d/status", tid), &status, NULL, NULL)
                           ? strstr(status, format("\n%s:\t", key))
                           : NULL;
    const char *value = line ? strchr(line, '\t') + 1 : "";

    return keep(g_strndup(value, strcspn(value, "\n")));
}

char state_of(int tid)
{
    return *status_of(tid, "State");
}

bool is_traced(int tid)
{
    return strtol(status_of(tid, "TracerPid"), NULL, 10) > 0;
}

struct survivor survivor_start(void)
{
    return (struct survivor){.process = start_target(any_python(), "survivor.py")};
}

const char *survivor_ask(const struct survivor *survivor, const char *command)
{
    send_line(survivor->process, command);
    return read_line(survivor->process);
}

void survivor_signal(struct survivor *survivor)
{
    int pid = survivor->process->pid;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

    survivor->signals += kill(pid, SIGRTMIN) == 0;
    for (const char *tid; (tid = g_dir_read_name(threads));)
        survivor->signals += tgkill(pid, (int)strtol(tid, NULL, 10), SIGRTMIN) == 0;
    g_usleep(100);
}

static long signals_received(const struct survivor *survivor)
{
    return strtol(survivor_ask(survivor, "check"), NULL, 10);
}

void expect_unharmed(const struct survivor *survivor)
{
    AWAIT(signals_received(survivor) >= survivor->signals);
    cr_assert_eq(signals_received(survivor), survivor->signals);
}

const char *recording(void)
{
    return scratch("run.pb.gz");
}

struct child *start_recording(int pid, bool native)
{
    unlink(recording());
    return start_in_own_group(WORDS(built("pyframetop"), "record", "-r", "5000", "-o", recording(), "-p",
                                    format("%d", pid), native ? "-n" : NULL));
}

void survivor_sample(struct survivor *survivor, int round, bool always_native)
{
    bool is_due = round % 10 == 1 && (round > 1 || !always_native);

    if (survivor->profiler && !is_due)
        return;
    if (survivor->profiler)
        finish_recording(survivor->profiler, "repeat");
    survivor->profiler = start_recording(survivor->process->pid, always_native || round % 20 == 1);
    await_samples();
}

void await_samples(void)
{
    AWAIT(g_file_test(recording(), G_FILE_TEST_EXISTS));
}

long samples_in(const char *path, const char *function)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = load_path(path, &(struct load){.totals_only = true}, &error);
    size_t count;
    long found = 0;

    cr_assert(profile, "%s", profile ? "" : error->message);
    for (const struct sample *sample = profile_samples(profile, &count); count--; sample++) {
        struct stack stack = profile_stack(profile, sample->stack);
        bool has_it = false;

        for (uint32_t i = 0; i < stack.depth; i++)
            has_it |= g_str_equal(profile_frame(profile, stack.frames[i])->name, function);
        found += has_it ? (long)sample->count : 0;
    }
    return found;
}

void await_gain(const char *function, long samples)
{
    long before = samples_in(recording(), function);

    AWAIT((g_usleep(20000), samples_in(recording(), function) >= before + samples));
}

void finish_recording(struct child *profiler, const char *function)
{
    struct load load = {.totals_only = true};

    kill(profiler->pid, SIGINT);
    output_of(finish(profiler));
    cr_assert_gt(samples_in(recording(), function), 0);
    profile_free(load_path(recording(), &load, NULL));
    cr_assert_not(load.unfinished);
}

void suspend(const struct child *profiler)
{
    kill(profiler->pid, SIGTSTP);
    AWAIT(state_of(profiler->pid) == 'T');
}
