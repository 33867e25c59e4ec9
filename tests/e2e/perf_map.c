#include <unistd.h>

#include "support/run.h"

static const char *map_path;

static void remove_map(void)
{
    if (map_path)
        unlink(map_path);
}

TestSuite(perf_map, .fini = remove_map);

static struct child *start_scenario(const char *scenario)
{
    struct child *target = start_target(any_python(), "generated.py", scenario);

    map_path = format("/tmp/perf-%d.map", target->pid);
    return target;
}

static void expect_leaf(const char *scenario)
{
    const char *pid = start_scenario(scenario)->pid_text;

    expect_contains(pyframetop("top", "-p", pid, "-d", "0.3").out, "count down_[j]");
    expect_contains(pyframetop("dump", "-p", pid).out, "    count down_[j]\n    call_forever (");
}

Test(perf_map, names_the_leaf_of_a_thread_that_holds_the_gil)
{
    expect_leaf("held");
}

Test(perf_map, names_the_leaf_of_a_thread_that_has_released_the_gil)
{
    expect_leaf("released");
}
