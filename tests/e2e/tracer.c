/* Orders of events that sampling meets too seldom for the fault tests to count on. */
#include "attach.h"
#include "base/clock.h"
#include "support/faults.h"

struct scene {
    struct tracer tracer;
    struct child *target;
    int other; /* thread */
    enum pause_status of_other;
};

static void stop_main_during_its_exec(void *data)
{
    struct scene *scene = data;
    int pid = scene->target->pid;
    struct pause pause =
        attach_pause(&scene->tracer, (struct tracee){pid, .tid = scene->other}, 20 * NS_PER_S);

    scene->of_other = pause.status;
    send_line(scene->target, "");
    while (pause.status == PAUSE_HELD && state_of(scene->other) != 'Z')
        g_usleep(1000);
    attach_resume(&pause);
    pause = attach_pause(&scene->tracer, (struct tracee){pid, .tid = pid}, NS_PER_S);
    attach_resume(&pause);
}

/* The exec waits for us to reap the thread that we held, while we wait for the exec in order to stop another.
 */
Test(tracer, an_exec_that_kills_a_held_thread_goes_through, .timeout = 60)
{
    struct scene scene = {.target = start(WORDS(any_python(), "tests/targets/execs_on_line.py"))};
    sigset_t blocked;

    scene.other = (int)strtol(read_ready(scene.target), NULL, 10);
    sigemptyset(&blocked);
    attach_block_signals(&blocked);
    tracer_init(&scene.tracer, scene.target->pid);
    tracer_run(&scene.tracer, stop_main_during_its_exec, &scene);
    tracer_clear(&scene.tracer);
    cr_assert_eq(scene.of_other, PAUSE_HELD);
    cr_expect_str_eq(read_line(scene.target), "done");
    cr_expect_eq(finish(scene.target).status, 0);
}
