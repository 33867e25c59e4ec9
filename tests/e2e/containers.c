/* From outside: an ordinary user's container, with its own users, PIDs and mounts, whose files are nowhere
 * else. */
#include <unistd.h>

#include "support/dumps.h"
#include "support/hosts.h"
#include "support/profiles.h"

#define UNSHARE "unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"

static void prepare(void)
{
    if (run(as_ordinary_user(WORDS(UNSHARE, "mount", "-t", "tmpfs", "none", "/tmp"))).status != 0) {
        cr_assert(!g_getenv("CI"), "CI needs namespaces");
        cr_skip_test("namespaces are not to be had here");
    }
    copy_to_scratch("tests/targets/container.sh", "container.sh");
    copy_to_scratch(EMBEDDED, "app/embedded.py");
    copy_to_scratch("tests/targets/generated.py", "app/generated.py");
    copy_to_scratch("tests/targets/native/calls.py", "app/calls.py");

    /* Its local functions are named only in a debug file beside it. */
    const char *library = copy_to_scratch(build_shapes(), "app/libshapes.so");
    copy_to_scratch(library, "app/libshapes.debug");
    must_run(WORDS("objcopy", "--strip-all", "--add-gnu-debuglink", scratch("app/libshapes.debug"), library));
}

/* The PID outside of a Python that is PID 1 inside. */
#define start_inside(enter, ...)                                                                             \
    child_of(start_ready(as_ordinary_user(WORDS(UNSHARE, scratch("container.sh"), scratch(""), enter,        \
                                                python("system"), "-B", __VA_ARGS__)))                       \
                 ->pid)

static void expect_threads_and_source(const char *enter)
{
    int pid = start_inside(enter, "embedded.py");

    expect_embedded(pid);
    expect_contains(look("dump", "-p", format("%d", pid)).out, "forever.acquire()");
    output_of(look("record", "--idle", "-d", "0.2", "-o", scratch("page.html"), "-p", format("%d", pid)));
    expect_contains(read_file(scratch("page.html")), "forever.acquire()");
    kill(pid, SIGKILL);
}

static void expect_named(int pid, const char *pattern, const char *option)
{
    record_until(pid, pattern, option);
    kill(pid, SIGKILL);
}

static void expect_everything(const char *enter)
{
    expect_threads_and_source(enter);
    expect_named(start_inside(enter, "calls.py", "./libshapes.so", "spin_hidden"),
                 "drive \\(calls.py:\\d+\\);.*hidden_neighbour \\(shapes.c:\\d+\\)", "--native");
    expect_named(start_inside(enter, "generated.py", "released"), ";count down_\\[j]$", NULL);
    expect_named(start_inside(enter, "generated.py", "dumped", "/tmp"), ";count down \\(loop.toy:7\\)_\\[j]$",
                 NULL);
}

Test(containers, with_a_new_root, .init = prepare)
{
    expect_everything("pivot_root");
}

Test(containers, in_a_chroot, .init = prepare)
{
    expect_everything("chroot");
}

Test(containers, with_a_new_root_to_its_owner, .init = prepare)
{
    look_as_ordinary_user();
    expect_everything("pivot_root");
}

Test(containers, in_a_chroot_to_its_owner, .init = prepare)
{
    look_as_ordinary_user();
    expect_everything("chroot");
}

/* As a server does that locks itself up once it has started: its libraries are then outside. */
Test(containers, a_chroot_after_the_start, .init = prepare)
{
    const char *code = format("import os, sys; sys.path.insert(0, '%s'); import embedded\n"
                              "os.chroot('%s'); os.chdir('/'); embedded.main()",
                              scratch("app"), scratch("app"));
    struct child *target = start_ready(
        as_ordinary_user(WORDS("unshare", "--map-root-user",
                               build_launcher("launcher", library_of(python("system"))), "-B", "-c", code)));

    look_as_ordinary_user();
    expect_embedded(target->pid);
    expect_embedded_native(target->pid);
}

Test(containers, a_proc_of_other_pids_is_refused, .init = prepare)
{
    /* LeakSanitizer looks for itself in /proc. */
    expect_refusal(
        run(WORDS("env", "ASAN_OPTIONS=detect_leaks=0", UNSHARE, built("pyframetop"), "dump", "-p", "1")),
        "another PID namespace");
}
