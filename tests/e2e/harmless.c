/* The target behaves as it does without us. */
#include "support/faults.h"
#include "support/gather.h"

static const json_t *report_after_sampling(const char *script, const char *rate, const char *seconds)
{
    struct child *target = start_ready(WORDS(any_python(), format("tests/targets/%s", script)));

    cr_expect_gt(folded_count(record_folded(target, "-i", "-r", rate, "-d", seconds), script), 100);
    return parse_json(finish(target).out);
}

Test(harmless, sleeping_threads_see_no_eintr_and_their_timeouts_fire)
{
    const json_t *report = report_after_sampling("waits.py", "1000", "3");

    cr_expect_eq(number_member(report, "eintr"), 0);
    cr_expect_geq(number_member(report, "fewest_timeouts"), 20);
}

Test(harmless, a_stop_on_the_way_to_sleep_causes_no_eintr)
{
    const json_t *report = report_after_sampling("dozing.py", "20000", "1.5");

    cr_expect_eq(number_member(report, "eintr"), 0);
    cr_expect_gt(number_member(report, "waits"), 100);
}

/* A thread is spared once it has been seen in one, so the first stays blocked until then. */
Test(harmless, long_writes_are_not_cut_short)
{
    struct child *target = start_target(any_python(), "long_writes.py");
    struct child *profiler =
        start_pyframetop("record", "-r", "10000", "-o", recording(), "-p", target->pid_text);

    await_samples();
    send_line(target, "");
    await_gain("drain", 100);
    g_usleep(1500000); /* longer than one sighting spares it for */
    finish_recording(profiler, "drain");

    const json_t *report = parse_json(finish(target).out);
    cr_expect_eq(number_member(report, "short"), 0);
    cr_expect_gt(number_member(report, "writes"), 20);
}

TEST_EVERY_PYTHON(harmless, threads_may_come_and_go)
{
    struct child *target = start_target(interpreter, "crowd.py", "0", "churn");
    const char *folded = record_enough(target, 50, "brief", "-i", "-r", "2000", "-d", "0.5");

    /* A new thread's state bears its parent's id at first. */
    expect_none(folded, "<module>.*brief|bootstrap.*<module>");
    cr_expect_str_eq(finish(target).out, "finished\n");
}
