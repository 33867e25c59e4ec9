#include "cpython/runtime_watch.h"

#include "base/clock.h"

#define SHORTEST_INTERVAL (100 * NS_PER_MS)
#define LONGEST_INTERVAL NS_PER_S

struct runtime_watch runtime_watch_start(const struct runtime *runtimes, struct known_files *known)
{
    int64_t now = clock_now();

    return (struct runtime_watch){runtimes, known, now, now + SHORTEST_INTERVAL, .is_awaiting = true};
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
    long size = process_status_number(process, process_live_thread(process), "VmLib");
    if (size == watch->library_size && !watch->is_awaiting)
        return false;

    g_autoptr(Runtime) found = runtime_find(process, watch->known, NULL);
    /* A library that is being loaded has its code before it has its variables, so look once more. */
    watch->is_awaiting = !found || error_is(found->passed_over, ERROR_NOT_READY) ||
                         (watch->library_size && size != watch->library_size);
    watch->library_size = size;
    return count(found) > count(watch->runtimes);
}
