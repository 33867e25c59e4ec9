#include "hang.h"

#include "base/clock.h"
#include "dump.h"
#include "target/children.h"

#define GRACE (2 * NS_PER_S)
#define POLL_INTERVAL (10 * NS_PER_MS)

static void signal_all(const GArray *pids, int signal)
{
    for (guint i = 0; i < pids->len; i++)
        kill(g_array_index(pids, int, i), signal);
}

static void wait_for_all(GArray *pids, int signal)
{
    for (int64_t deadline = clock_now() + GRACE; pids->len && clock_now() < deadline;) {
        signal_all(pids, signal);
        g_usleep(POLL_INTERVAL / NS_PER_US);
        children_complete_tree(pids);
    }
}

void hang_end(GArray *pids, const struct target_options *target)
{
    int command = g_array_index(pids, int, 0);

    fprintf(stderr, "pyframetop: the command has not ended within --hang-timeout (%g s). Its stacks follow\n",
            (double)target->hang_timeout / NS_PER_S);
    children_complete_tree(pids);
    dump_each(pids, command, &target->sampling, stderr);
    children_complete_tree(pids);
    signal_all(pids, SIGTERM);
    signal_all(pids, SIGCONT);
    wait_for_all(pids, 0);
    wait_for_all(pids, SIGKILL);
}
