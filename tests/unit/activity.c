/* What a thread is doing, from made-up files of /proc: the kernel cannot be made to stay in these states. */
#include <fcntl.h>
#include <sys/stat.h>

#include "support/run.h"
#include "target/tasks.h"

#define STAT(state, flags) "7 (a) R (b) " state " 1 7 7 0 -1 " flags " 90 0 0 0\n"
#define OUTSIDE_A_CALL "-1 0x7ffc1000 0x401000\n"

struct reading {
    struct activity activity;
    bool is_ending;
};

static struct reading read_made_up(const char *syscall, const char *stat)
{
    mkdir(scratch("task"), 0700);
    mkdir(scratch("task/7"), 0700);
    write_file(scratch("task/7/syscall"), syscall);
    write_file(scratch("task/7/stat"), stat);

    const struct process process = {.pid = 7, .directory = open(scratch(""), O_PATH | O_CLOEXEC)};
    struct task task = {.tid = 7, .syscall = -1, .stat = -1};
    struct tasks *tasks = tasks_new(&process);
    struct reading reading = {.is_ending = task_is_ending(tasks, &task)};

    cr_assert(task_activity(tasks, &task, &reading.activity));
    tasks_free(tasks);
    return reading;
}

Test(activity, a_thread_that_is_being_woken_is_running)
{
    cr_expect(read_made_up(OUTSIDE_A_CALL, STAT("R", "4194304")).activity.running);
}

Test(activity, a_thread_in_a_page_fault_sleeps_at_its_pc)
{
    struct activity activity = read_made_up(OUTSIDE_A_CALL, STAT("D", "4194304")).activity;

    cr_expect(!activity.running && activity.sp == 0x7ffc1000 && activity.pc == 0x401000);
}

Test(activity, a_thread_that_writes_a_core_is_ending)
{
    struct reading reading = read_made_up("running\n", STAT("R", "4195840"));

    cr_expect(reading.is_ending && !reading.activity.is_not_ending);
}
