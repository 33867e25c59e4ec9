#include "startup.h"

#define STARTUP_POLL (5 * NS_PER_MS)

bool startup_await(const struct process *process, bool with_descendants,
                   bool (*attempt)(void *data, GError **error), void *data, GError **error)
{
    for (;; g_usleep(STARTUP_POLL / NS_PER_US)) {
        g_autoptr(GError) cause = NULL;

        if (attempt(data, &cause))
            return true;
        if (!cause || process_has_ended(process))
            return fail_as(error, ERROR_GONE, "process %d has ended", process->pid);
        if (!error_is(cause, ERROR_FAILED) && process_age(process) <= STARTUP_TIME)
            continue;
        if (error_is(cause, ERROR_NOT_PYTHON))
            return fail(error, "%s%s", cause->message,
                        with_descendants
                            ? ", nor is any of its descendants. 'pgrep -a python' lists Python processes"
                            : ". If it is a launcher, leave out --no-subprocesses");
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
}

void startup_keep_most_telling(GError **kept, const GError *cause)
{
    static const int ranks[] = {
        [ERROR_GONE] = 0, [ERROR_NOT_PYTHON] = 1, [ERROR_NOT_READY] = 2, [ERROR_FAILED] = 3};

    if (*kept && ranks[cause->code] <= ranks[(*kept)->code])
        return;
    g_clear_error(kept);
    *kept = g_error_copy(cause);
}
