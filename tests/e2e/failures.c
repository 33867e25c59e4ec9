/* Each failure has its own message, with the remedy. */
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/hosts.h"
#include "target/permission.h"

static void expect_failure(struct outcome outcome, const char *cause, const char *remedy)
{
    cr_expect_eq(outcome.status, 2, "%d: %s", outcome.status, outcome.err);
    cr_expect_str_eq(outcome.out, "");
    expect_contains(outcome.err, cause);
    expect_contains(outcome.err, remedy);
}

static void expect_every_command_fails(const char *pid, const char *cause, const char *remedy)
{
    expect_failure(pyframetop("dump", "-p", pid), cause, remedy);
    expect_failure(pyframetop("-p", pid), cause, remedy);
    expect_failure(pyframetop("record", "-o", scratch("out.svg"), "-p", pid), cause, remedy);
    cr_expect_not(g_file_test(scratch("out.svg"), G_FILE_TEST_EXISTS));
}

Test(failures, no_such_process)
{
    expect_every_command_fails("2000000000", "there is no process 2000000000", "pgrep");
}

Test(failures, a_zombie)
{
    struct child *ended = start(WORDS("true"));

    cr_assert_eq(waitid(P_PID, ended->pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    expect_every_command_fails(ended->pid_text, "ended", ended->pid_text);
}

Test(failures, not_python)
{
    expect_every_command_fails(start(WORDS("cat"))->pid_text, "(cat) is not running Python", "pgrep");
}

Test(failures, a_thread_id)
{
    struct child *target = start(WORDS(any_python(), "tests/targets/threads.py"));
    long tid = number_member(parse_json(read_ready(target)), "sleeper");

    expect_every_command_fails(format("%ld", tid), "is a thread of process", format("-p %d", target->pid));
}

Test(failures, pypy)
{
    expect_every_command_fails(start_target(python("pypy"), "crowd.py", "0")->pid_text, "runs PyPy",
                               "vmprof");
}

/* A real interpreter that makes one of its exported constants writable and changes it. */
static const char *start_altered(const char *symbol, const char *change)
{
    const char *program = format("import ctypes as c, sys\n"
                                 "at = c.addressof(c.c_char.in_dll(c.pythonapi, '%s'))\n"
                                 "c.CDLL(None).mprotect(c.c_void_p(at & ~4095), 8192, 3)\n"
                                 "%s\n"
                                 "print(flush=True); sys.stdin.read()",
                                 symbol, change);

    return start_ready(WORDS(python("system"), "-c", program))->pid_text;
}

Test(failures, a_later_version_is_refused)
{
    expect_every_command_fails(start_altered("Py_Version", "c.c_uint32.from_address(at).value = 0x031000f0"),
                               "runs Python 3.16.0", "upgrade pyframetop");
}

Test(failures, a_build_with_other_structs_is_refused)
{
    expect_failure(
        pyframetop("dump", "-p", start_altered("PyCode_Type", "c.c_long.from_address(at + 32).value += 8")),
        "structs differ", "debug information");
}

Test(failures, already_traced)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");

    cr_assert_eq(ptrace(PTRACE_SEIZE, target->pid, 0, 0), 0);
    expect_every_command_fails(target->pid_text,
                               format("already traced by %s (PID %d)",
                                      g_strchomp(format("%s", read_file("/proc/thread-self/comm"))),
                                      gettid()),
                               "--nonblocking");
    expect_contains(record_enough(target, 10, NULL, "--nonblocking", "-d", "0.2"), "work");
}

Test(failures, another_users_process, .init = need_root)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");

    look_as_ordinary_user();
    expect_failure(look("dump", "-p", target->pid_text), "belongs to another user (uid 0)", "sudo");
}

Test(failures, root_without_sys_ptrace, .init = need_root)
{
    struct child *target = start_target(any_python(), "crowd.py", "0");

    /* LeakSanitizer needs the capability too. */
    expect_failure(run(WORDS("env", "ASAN_OPTIONS=detect_leaks=0", "setpriv", "--bounding-set=-sys_ptrace",
                             built("pyframetop"), "dump", "-p", target->pid_text)),
                   "root lacks a capability", "--cap-add SYS_PTRACE");
}

/* Changing Yama's setting would affect the whole machine, and level 3 cannot be undone. */
Test(failures, yama_is_named_only_when_it_is_the_cause)
{
    static const struct {
        struct permission_facts facts;
        const char *message;
    } cases[] = {
        {{.own_uid = 5, .target_uid = 5, .dumpable = true, .yama_scope = 1}, "ptrace_scope is 1"},
        {{.own_uid = 5, .target_uid = 5, .dumpable = true, .yama_scope = 2}, "ptrace_scope is 2"},
        {{.has_capability = true, .yama_scope = 3}, "ptrace_scope is 3"},
        {{.own_uid = 5, .target_uid = 6, .dumpable = true, .yama_scope = 1}, "another user"},
        {{.own_uid = 5, .target_uid = 5, .yama_scope = 1}, "undumpable"},
        {{.has_capability = true, .yama_scope = 1}, "seccomp"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        cr_assert_not(permission_explain(&cases[i].facts, &error));
        expect_contains(error->message, cases[i].message);
    }
}

Test(failures, bad_options)
{
    expect_failure(pyframetop("record", "--rat", "5", "-p", "1"), "--rat", "pyframetop record --help");
    expect_failure(pyframetop("-p", "12x"), "--pid takes a whole number", "'12x'");
    expect_failure(pyframetop("-p", "1", "-r", "0"), "--rate takes a whole number", "from 1 to");
    expect_failure(pyframetop("-p", "1", "-d", "soon"), "--duration takes a time", "500ms");
    expect_failure(pyframetop("-p", "1", "-d", "nan"), "--duration takes a time", "500ms");
    expect_failure(pyframetop("record"), "no target", "-p PID or -- COMMAND");
    expect_failure(pyframetop("record", "python", "app.py"), "unexpected argument 'python'", "--help");
    expect_failure(pyframetop("app.py"), "'app.py' is not a command", "put -- before it");
}

Test(failures, an_unwritable_output_is_found_before_the_command_starts)
{
    struct outcome outcome =
        pyframetop("record", "-o", scratch("missing/out.svg"), "--", "touch", scratch("ran"));

    cr_expect_eq(outcome.status, 125);
    expect_contains(outcome.err, scratch("missing"));
    cr_expect_not(g_file_test(scratch("ran"), G_FILE_TEST_EXISTS));
}
