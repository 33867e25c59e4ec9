/* The static program, most of all in a root that holds nothing else. */
#include <sys/stat.h>

#include "install/installed.h"
#include "support/debuginfod.h"
#include "support/tmux.h"

#define in_root(root, ...) WORDS("unshare", "--mount-proc", "--root", root, "/pyframetop", __VA_ARGS__)

static const char *program(void)
{
    return keep(g_canonicalize_filename(built("pyframetop-static"), NULL));
}

static const char *bare_root(void)
{
    const char *root = scratch("root");

    if (run(WORDS("unshare", "--mount-proc", "true")).status != 0) {
        cr_assert_not(g_getenv("CI"), "CI must be able to make a mount namespace");
        cr_skip_test("only root can enter a bare root");
    }
    cr_assert_eq(g_mkdir_with_parents(scratch("root/proc"), 0755), 0);
    must_run(WORDS("cp", program(), scratch("root/pyframetop")));
    return root;
}

Test(standalone, records_a_command)
{
    expect_main_job(program());
}

Test(standalone, does_every_command_in_a_bare_root)
{
    const char *root = bare_root(), *pid = start_calling(build_lingering_shapes(), "spin_inlined")->pid_text;

    expect_contains(must_run(in_root(root, "dump", "-p", pid, "--native")), "spin_inlined (shapes.c:");
    must_run(in_root(root, "record", "-p", pid, "--native", "-d", "1", "-o", "run.pb.gz", "-o", "run.html"));
    expect_contains(read_file(scratch("root/run.html")), "inner_inline");
    expect_share(must_run(in_root(root, "report", "run.pb.gz", "--focus", "spin_\\w+", "-f", "folded")),
                 ";inner_inline \\(shapes.c:\\d+\\)_\\[i\\]$", 80);
    expect_contains(must_run(in_root(root, "record", "-p", pid, "-d", "0.5", "-f", "text", "-o", "-")),
                    "<module>");
    must_run(in_root(root, "snapshot", "-p", pid, "-d", "0.5", "-o", "new.json"));
    cr_expect_eq(run(in_root(root, "check", "new.json", "--budget", "<module><50%")).status, 1);
    expect_contains(must_run(in_root(root, "diff", "new.json", "run.pb.gz", "-j")), "<module>");
}

Test(standalone, shows_the_live_view_with_no_terminfo_and_no_locale)
{
    const char *root = bare_root(), *pid = start_target(any_python(), "shop.py")->pid_text;

    tmux_start(100, 24);
    for (const char *const *type = WORDS("tmux-256color", "not-yet-invented"); *type; type++) {
        type_line(format("TERM=%s unshare --mount-proc --root %s /pyframetop -p %s; echo status $?", *type,
                         root, pid));
        await_screen("─── own ───(.*\\n)*.* py  hot_loop  shop.py:9$");
        press("/", "压", "Enter");
        await_screen_without("hot_loop");
        await_screen(" py  压缩  shop.py:15$");
        press("q");
        await_screen("^status 0$");
        type_line("clear");
        await_screen_without("status");
    }
}

Test(standalone, names_users_from_the_password_file)
{
    const char *root = bare_root(), *pid = start_target(any_python(), "shop.py")->pid_text;

    cr_assert_eq(mkdir(scratch("root/etc"), 0755), 0);
    write_file(scratch("root/etc/passwd"), "other:x:1:1::/:/bin/sh\nboss:x:0:0::/:/bin/sh\n");
    write_file(scratch("root/etc/nsswitch.conf"), "passwd: ldap\n");
    tmux_start(120, 100);
    type_line(format("unshare --mount-proc --root %s /pyframetop", root));
    await_screen(format("\\b%s +boss ", pid));
}

Test(standalone, fetches_debug_files_with_the_client_program)
{
    const struct child *target = start_debuginfod_and_target(0);

    expect_contains(must_run(WORDS(program(), "dump", "-p", target->pid_text, "-n", "--debuginfod")),
                    "spin_hidden (shapes.c:");
    expect_contains(
        run(WORDS("env", "PATH=/nowhere", program(), "dump", "-p", target->pid_text, "-n", "--debuginfod"))
            .err,
        "needs debuginfod-find");
}
