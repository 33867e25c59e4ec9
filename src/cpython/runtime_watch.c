#include "cpython/runtime_watch.h"

#include "base/clock.h"

#define SHORTEST_INTERVAL (100 * NS_PER_MS)
#define LONGEST_INTERVAL NS_PER_S

enum {
    /* A library that is being loaded has its code before it has its variables, and the loader may be slow. */
    LOOKS_AFTER_LOADING = 8
};

static long library_size(const struct process *process)
{
    return process_status_number(process, process_live_thread(process), "VmLib");
}

struct runtime_watch runtime_watch_start(const struct runtime *runtimes, struct known_files *known)
{
    int64_t now = clock_now();

    return (struct runtime_watch){
        runtimes, known, now, now + SHORTEST_INTERVAL, library_size(runtimes->process), .looks_left = 1};
}

static unsigned count(const struct runtime *runtime)
{
    unsigned total = 0;

    for (; runtime; runtime = runtime->next)
        total++;
    return total;
}

bool runtime_watch_sees_more(struct runtime_watch *watch, int64_t now)
{
    if (!watch->known || now < watch->due)
        return false;
    watch->due = now + CLAMP((now - watch->started) / 4, SHORTEST_INTERVAL, LONGEST_INTERVAL);

    const struct process *process = watch->runtimes->process;
    long size = library_size(process);
    if (size != watch->library_size)
        watch->looks_left = LOOKS_AFTER_LOADING;
    watch->library_size = size;
    if (!watch->looks_left)
        return false;

    g_autoptr(Runtime) found = runtime_find(process, watch->known, NULL);
    /* One that is loaded may start at any time. */
    watch->looks_left -= found && !error_is(found->passed_over, ERROR_NOT_READY);
    return count(found) > count(watch->runtimes);
}
