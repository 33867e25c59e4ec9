/* Descendants are followed, in every command and into one output. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/pythons.h"

#define FAMILY "tests/targets/family.py"
#define RECORD "record", "-r", "500", "-t", "-o", scratch("p.folded")

enum {
    FAIR_SHARE = 25 /* of the 100 stops that a worker stays for */
};

static const char *recorded(struct outcome outcome)
{
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_expect_null(strstr(outcome.err, "left out"), "%s", outcome.err);
    return read_file(scratch("p.folded"));
}

static long samples_of(const char *folded, long pid, const char *function)
{
    return folded_count(folded, format("^process %ld;.*;%s \\(", pid, function));
}

static long pid_at(const json_t *pids, size_t index)
{
    return json_integer_value(json_array_get(pids, index));
}

static void expect_both_workers(const char *interpreter, const char *method, const char *option)
{
    struct outcome outcome = pyframetop(RECORD, option, "--", interpreter, FAMILY, "pool", method);
    const char *folded = recorded(outcome);
    const json_t *pids = parse_json(outcome.out);
    /* A worker that is never stopped stays ten times as long. */
    long share = g_str_equal(option, "--nonblocking") ? 10 * FAIR_SHARE : FAIR_SHARE;

    cr_expect_geq(samples_of(folded, pid_at(pids, 0), "first"), share, "%s: %s", method, folded);
    cr_expect_geq(samples_of(folded, pid_at(pids, 1), "second"), share, "%s: %s", method, folded);
    cr_expect_eq(samples_of(folded, pid_at(pids, 0), "second") + samples_of(folded, pid_at(pids, 1), "first"),
                 0);
}

TEST_EVERY_PYTHON(trees, multiprocessing_workers_are_sampled)
{
    expect_both_workers(interpreter, "default", "-s");
}

Test(trees, every_start_method_and_mode)
{
    expect_both_workers(any_python(), "fork", "--native");
    expect_both_workers(any_python(), "spawn", "--nonblocking");
    expect_both_workers(any_python(), "forkserver", "--async");
}

Test(trees, no_subprocesses_leaves_them_out)
{
    const char *folded =
        recorded(pyframetop(RECORD, "-i", "--no-subprocesses", "--", any_python(), FAMILY, "pool", "fork"));

    cr_expect_gt(folded_count(folded, "join"), 0);
    expect_none(folded, "spin");
}

Test(trees, workers_that_live_50_ms_are_seen)
{
    struct outcome outcome = pyframetop(RECORD, "--", any_python(), FAMILY, "brief", "100");
    const char *folded = recorded(outcome);
    const json_t *pids = parse_json(outcome.out);
    int seen = 0;

    for (size_t i = 0; i < json_array_size(pids); i++)
        seen += samples_of(folded, pid_at(pids, i), "first") > 0;
    cr_expect_geq(seen, 90, "%d seen", seen); /* the machine may take our CPU for several lives */
}

Test(trees, a_child_that_becomes_python_late)
{
    cr_expect_geq(
        folded_count(recorded(pyframetop(RECORD, "--", any_python(), FAMILY, "late_exec")), "first"),
        FAIR_SHARE);
}

static struct child *start_recording(const struct child *target)
{
    struct child *profiler = start_pyframetop(RECORD, "-p", target->pid_text);

    await_attached(profiler);
    return profiler;
}

Test(trees, the_child_of_a_thread_that_has_ended)
{
    struct child *target = start_target(any_python(), "family.py", "from_passing_thread");
    struct child *profiler = start_recording(target);

    finish(target);
    cr_expect_geq(folded_count(recorded(finish(profiler)), "first"), FAIR_SHARE);
}

/* The first tick finds an interpreter that is starting, and by the second the thread is waiting for its
 * child. */
Test(trees, a_child_that_a_thread_made_before_the_first_sample_is_found)
{
    const char *program = "import _thread, os, time\n"
                          "def child(): time.sleep(2); os._exit(0)\n"
                          "def parent(): os.fork() or child(); os.wait(); os._exit(0)\n"
                          "_thread.start_new_thread(parent, ()); time.sleep(60)";

    cr_expect_gt(folded_count(recorded(pyframetop("record", "-r", "4", "-i", "-o", scratch("p.folded"), "--",
                                                  any_python(), "-S", "-c", program)),
                              "child"),
                 0);
}

Test(trees, a_worker_is_followed_past_the_end_of_its_parent)
{
    struct child *target = start_target(any_python(), "family.py", "outlived");
    struct child *profiler = start_recording(target);

    g_usleep(200000);
    finish(target);
    cr_expect_geq(folded_count(recorded(finish(profiler)), "second"), FAIR_SHARE);
}

Test(trees, a_fork_that_has_become_another_program_is_not_waited_for, .timeout = 30)
{
    struct child *target = start_target(any_python(), "family.py", "leaves_behind", "sleep", "40");
    struct child *profiler = start_recording(target);
    int orphan = (int)strtol(finish(target).out, NULL, 10);

    cr_assert_gt(orphan, 1);
    cr_expect_gt(folded_count(recorded(finish(profiler)), "first"), 0);
    cr_expect_eq(kill(orphan, SIGKILL), 0);
}

Test(trees, a_fork_that_has_become_pypy_is_named)
{
    expect_contains(
        pyframetop(RECORD, "--", any_python(), FAMILY, "becomes", "pypy3", "-c", "import time; time.sleep(1)")
            .err,
        "runs PyPy");
}

/* As root in a container. LeakSanitizer needs the capability too. */
#define without_sys_ptrace(...)                                                                              \
    run(WORDS("env", "ASAN_OPTIONS=detect_leaks=0", "setpriv", "--bounding-set=-sys_ptrace", __VA_ARGS__))

Test(trees, a_worker_that_changes_its_user_is_named, .init = need_root)
{
    expect_contains(
        without_sys_ptrace(built("pyframetop"), RECORD, "--", any_python(), FAMILY, "drops_privileges").err,
        "left out: no permission");
}

Test(trees, a_python_behind_a_launcher_of_another_user_is_named, .init = need_root)
{
    struct child *target = start_ready(
        WORDS("setpriv", "--bounding-set=-sys_ptrace", python("system"), FAMILY, "behind_another_user"));

    expect_contains(without_sys_ptrace(built("pyframetop"), RECORD, "-d", "0.2", "-p", target->pid_text).err,
                    "one process was left out: no permission");
    finish(target);
}

Test(trees, a_dump_passes_over_a_child_that_has_yet_to_exec)
{
    cr_assert_eq(mkfifo(scratch("fifo"), 0600), 0);

    struct child *target = start(WORDS(python("system"), FAMILY, "stuck_in_spawn", scratch("fifo")));
    while (!*read_file(format("/proc/%d/task/%d/children", target->pid, target->pid)))
        g_usleep(10000);

    struct outcome dump = pyframetop("dump", "-j", "-p", target->pid_text);
    fclose(fopen(scratch("fifo"), "we"));
    cr_expect_eq(json_array_size(json_object_get(parse_json(dump.out), "processes")), 1, "%s", dump.out);
}

static struct child *start_behind_shell(const char *other_python)
{
    return start_ready(
        WORDS("sh", "-c", "\"$@\"; true", "sh", python("system"), FAMILY, "mixed", other_python));
}

Test(trees, mixed_versions_behind_launchers_among_other_children)
{
    const char *const versions[] = {evaluate(python("system"), "sys.version.split()[0]"),
                                    evaluate(python("3.8"), "sys.version.split()[0]")};
    const struct child *shell = start_behind_shell(python("3.8"));
    struct outcome dump = pyframetop("dump", "-j", "-p", shell->pid_text);
    const json_t *processes = json_object_get(parse_json(dump.out), "processes");

    cr_expect_str_eq(dump.err, "");
    cr_assert_eq(json_array_size(processes), 2, "%s", dump.out);
    for (size_t i = 0; i < 2; i++)
        cr_expect_str_eq(string_member(json_array_get(processes, i), "python"), versions[i]);

    const char *const texts[] = {
        pyframetop("dump", "-p", shell->pid_text).out,
        pyframetop("-p", shell->pid_text, "-i", "-d", "0.3").out,
        pyframetop("record", "-p", shell->pid_text, "-i", "-d", "0.3", "-f", "text", "-o", "-").out};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        for (const char *const *part = WORDS("_try_wait", "wait_for_line", versions[0], versions[1]); *part;
             part++)
            expect_contains(texts[i], *part);

    struct outcome alone = pyframetop("dump", "--no-subprocesses", "-p", shell->pid_text);
    cr_expect_eq(alone.status, 2);
    expect_contains(alone.err, "leave out --no-subprocesses");
}

Test(trees, a_python_that_cannot_be_read_is_named_and_the_rest_go_on)
{
    const struct child *shell = start_behind_shell("pypy3");
    const struct outcome outcomes[] = {pyframetop("dump", "-p", shell->pid_text),
                                       pyframetop("-p", shell->pid_text, "-i", "-d", "0.3")};

    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        cr_expect_eq(outcomes[i].status, 0);
        expect_contains(outcomes[i].out, "_try_wait");
        expect_contains(outcomes[i].err, "left out");
        expect_contains(outcomes[i].err, "runs PyPy");
    }
}

/* The worker that answered. */
static long request(const char *path)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    char answer[1024] = "";

    g_strlcpy(address.sun_path, scratch("socket"), sizeof address.sun_path);
    while (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        g_usleep(10000);
    dprintf(fd, "GET %s HTTP/1.0\r\n\r\n", path);
    recv(fd, answer, sizeof answer - 1, MSG_WAITALL);
    close(fd);
    cr_assert(strstr(answer, "\r\n\r\n"), "%s", answer);
    return strtol(strstr(answer, "\r\n\r\n"), NULL, 10);
}

Test(trees, gunicorn_across_a_reload, .timeout = 30)
{
    struct child *master = start(WORDS(python("system"), "-m", "gunicorn", "--pythonpath", "tests/targets",
                                       "--bind", format("unix:%s", scratch("socket")), "service"));
    long old = request("/second");
    struct child *profiler = start_recording(master);

    cr_assert_eq(request("/first"), old);
    kill(master->pid, SIGHUP);
    while (kill((int)old, 0) == 0)
        g_usleep(10000);

    long new = request("/second");
    kill(master->pid, SIGTERM);
    cr_expect_eq(finish(master).status, 0);

    const char *folded = recorded(finish(profiler));
    cr_expect_geq(samples_of(folded, old, "first"), FAIR_SHARE, "%s", folded);
    cr_expect_geq(samples_of(folded, new, "second"), FAIR_SHARE, "%s", folded);
}

Test(trees, a_snapshot_of_pytest_xdist_behind_a_shell)
{
    struct outcome outcome = pyframetop(
        "snapshot", "-o", scratch("s.json"), "--", "sh", "-c",
        "\"$0\" -B -m pytest -q -n 2 -p no:cacheprovider tests/targets/service.py; true", python("system"));
    const json_t *functions = json_object_get(parse_json(read_file(scratch("s.json"))), "functions");

    expect_contains(outcome.out, "2 passed");
    for (const char *const *name = WORDS("test_first (service.py)", "test_second (service.py)"); *name;
         name++) {
        double milliseconds = json_number_value(
            json_array_get(json_object_get(json_object_get(functions, *name), "total_cpu"), 0));

        cr_expect(milliseconds > 500 && milliseconds < 1500, "%s: %g for 1000 ms", *name, milliseconds);
    }
}

Test(trees, a_hung_command_takes_its_daemon_with_it)
{
    struct outcome outcome =
        pyframetop(RECORD, "--hang-timeout", "2", "--", any_python(), FAMILY, "daemonize");

    cr_expect_eq(outcome.status, 124);
    expect_contains(outcome.err, "stay (family.py");
}

static const char *record_reuse(const char *scene)
{
    return recorded(run(WORDS("unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc",
                              python("system"), "tests/targets/reused_ids.py", scene, built("pyframetop"),
                              scratch("p.folded"))));
}

Test(trees, a_stranger_with_the_id_of_the_target_is_not_sampled, .timeout = 30)
{
    const char *folded = record_reuse("target");

    cr_expect_gt(folded_count(folded, ";old "), 0);
    expect_none(folded, ";new ");
}

Test(trees, a_worker_with_the_id_of_an_earlier_one_is_sampled, .timeout = 30)
{
    const char *folded = record_reuse("child");

    cr_expect_gt(folded_count(folded, ";old "), 0);
    cr_expect_gt(folded_count(folded, ";new "), 0);
}

Test(trees, a_thread_with_the_id_of_an_earlier_one_has_its_own_name, .timeout = 30)
{
    const char *folded = record_reuse("thread");

    cr_expect_gt(folded_count(folded, "elder.*;old "), 0);
    cr_expect_gt(folded_count(folded, "younger.*;new "), 0);
    expect_none(folded, "elder.*;new ");
}
