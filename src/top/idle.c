#include "top/idle.h"

#include <string.h>

/* The first that fits counts. */
static const struct rule {
    const char *path_end, *function; /* without its class; NULL for any */
    enum idle_role role;
} rules[] = {
    {"/asyncio/base_events.py", "_run_once", ROLE_LOOP},
    {"/asyncio/runners.py", "run", ROLE_LOOP}, /* over a loop in C, such as uvloop */
    {"/concurrent/futures/thread.py", "_worker", ROLE_LOOP},
    {"/concurrent/futures/process.py", "_process_worker", ROLE_LOOP},
    {"/concurrent/futures/process.py", "wait_result_broken_or_wakeup", ROLE_LOOP},
    {"/multiprocessing/pool.py", "worker", ROLE_LOOP},
    {"/multiprocessing/pool.py", "_handle_results", ROLE_LOOP},
    {"/multiprocessing/pool.py", "_handle_tasks", ROLE_LOOP},
    {"/multiprocessing/pool.py", "_wait_for_updates", ROLE_LOOP},
    {"/multiprocessing/resource_tracker.py", "main", ROLE_LOOP},
    {"/socketserver.py", "serve_forever", ROLE_LOOP},
    {"/gunicorn/arbiter.py", "sleep", ROLE_LOOP},
    {"/gunicorn/workers/gthread.py", "run", ROLE_LOOP},
    {"/gunicorn/workers/sync.py", "wait", ROLE_LOOP},

    {"/queue.py", "get", ROLE_TAKE},
    {"/queue.py", "join", ROLE_TAKE},
    {"/Queue.py", "get", ROLE_TAKE},
    {"/multiprocessing/queues.py", "get", ROLE_TAKE},
    {"/socket.py", "accept", ROLE_TAKE},
    {"/threading.py", "join", ROLE_TAKE},
    {"/threading.py", "wait", ROLE_WAIT},

    {"/concurrent/futures/_base.py", NULL, ROLE_PRIMITIVE},
    {"/multiprocessing/connection.py", NULL, ROLE_PRIMITIVE},
    {"/multiprocessing/queues.py", NULL, ROLE_PRIMITIVE},
    {"/multiprocessing/synchronize.py", NULL, ROLE_PRIMITIVE},
    {"/selectors.py", NULL, ROLE_PRIMITIVE},
    {"/threading.py", NULL, ROLE_PRIMITIVE},
};

enum idle_role idle_role_of(const struct frame *frame)
{
    const char *dot = strrchr(frame->name, '.'), *function = dot ? dot + 1 : frame->name;

    if (frame->kind != FRAME_PYTHON)
        return ROLE_NONE;
    for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
        if ((!rule->function || g_str_equal(function, rule->function)) &&
            g_str_has_suffix(frame->path, rule->path_end))
            return rule->role;
    return ROLE_OTHER;
}

void idle_judge_frame(struct idle_judge *judge, enum idle_role role)
{
    if (role == ROLE_OTHER || role == ROLE_LOOP)
        *judge = (struct idle_judge){.callers = judge->callers + 1, .innermost = role};
    else if (!judge->primitive)
        judge->primitive = role;
}

bool idle_verdict(const struct idle_judge *judge)
{
    return !judge->callers || judge->innermost == ROLE_LOOP ||
           (judge->primitive == ROLE_WAIT && judge->callers == 1) ||
           (judge->primitive == ROLE_TAKE && judge->callers <= 2);
}
