#include "base/confined.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "support/run.h"

enum {
    USER = 12345,
    GROUP = 23456,
};

static const char *file_with_mode(const char *name, mode_t mode)
{
    write_file(scratch(name), name);
    cr_assert_eq(chmod(scratch(name), mode), 0);
    return scratch(name);
}

/* The file's text, or why it was refused. */
static const char *fetch(struct confined *confined, const char *path, enum confined_links links)
{
    g_autoptr(GError) error = NULL;
    CLEANUP(close_fd) int fd = confined_open(confined, path, links, &error);
    char text[64] = "";

    if (fd < 0)
        return format("%s", error->message);
    cr_assert_geq(read(fd, text, sizeof text - 1), 0);
    return format("%s", text);
}

/* A Python in the scratch directory that runs each line we send, and answers it. */
static struct child *start_obedient(void)
{
    const char *program = "import os, sys\nos.chdir(sys.argv[1])\nprint()\n"
                          "for line in sys.stdin: exec(line); print()";

    cr_assert_eq(chmod(scratch(""), 0755), 0);
    return start_ready(WORDS(any_python(), "-uc", program, scratch("")));
}

static void tell(struct child *child, const char *statement)
{
    send_line(child, statement);
    read_line(child);
}

Test(confined, opens_only_regular_files)
{
    struct child *child = start_obedient();
    g_autoptr(Confined) confined = confined_to_process(child->pid, NULL);
    g_autoptr(GError) error = NULL;

    cr_assert_eq(symlink(file_with_mode("plain", 0644), scratch("link")), 0);
    cr_assert_eq(mkfifo(scratch("fifo"), 0644), 0);
    cr_expect_str_eq(fetch(confined, scratch("plain"), CONFINED_NO_FINAL_LINK), "plain");
    cr_expect_str_eq(fetch(confined, "link", CONFINED_FOLLOW), "plain");
    expect_contains(fetch(confined, "link", CONFINED_NO_FINAL_LINK), "symbolic link");
    expect_contains(fetch(confined, "fifo", CONFINED_FOLLOW), "not a regular file");
    expect_contains(fetch(confined, ".", CONFINED_FOLLOW), "not a regular file");
    expect_contains(fetch(confined, "/proc/self/status", CONFINED_FOLLOW), "not a regular file");
    cr_expect_eq(confined_open(confined, "absent", CONFINED_FOLLOW, &error), -1);
    cr_expect(error_is(error, ERROR_NOT_READY));
}

Test(confined, has_the_rights_that_the_process_has_now)
{
    need_root();
    struct child *child = start_obedient();
    g_autoptr(Confined) confined = confined_to_process(child->pid, NULL);

    cr_assert_eq(mkdir(scratch("closed"), 0700), 0);
    file_with_mode("closed/open", 0644);
    file_with_mode("secret", 0640);
    cr_assert_eq(chown(file_with_mode("shared", 0640), 0, GROUP), 0);
    cr_expect_str_eq(fetch(confined, "secret", CONFINED_FOLLOW), "secret");

    tell(child, format("os.setgroups([%d]); os.setgid(%d); os.setuid(%d)", GROUP, USER, USER));
    expect_contains(fetch(confined, "secret", CONFINED_FOLLOW), "Permission denied");
    expect_contains(fetch(confined, "closed/open", CONFINED_FOLLOW), "Permission denied");
    cr_expect_str_eq(fetch(confined, "shared", CONFINED_FOLLOW), "shared");
    cr_expect_eq(confined_uid(confined), USER);

    finish(child);
    cr_expect_str_eq(fetch(confined, "shared", CONFINED_FOLLOW), "shared");
    cr_expect_str_eq(read_file(scratch("secret")), "secret", "our own rights are unchanged");
    cr_expect_eq(prctl(PR_GET_DUMPABLE), 1);
}

Test(confined, a_privileged_process_that_is_gone_counts_as_nobody)
{
    need_root();
    struct child *child = start_obedient();
    g_autoptr(Confined) confined = confined_to_process(child->pid, NULL);

    finish(child);
    expect_contains(fetch(confined, file_with_mode("secret", 0600), CONFINED_FOLLOW), "Permission denied");
    cr_expect_str_eq(fetch(confined, file_with_mode("public", 0644), CONFINED_FOLLOW), "public");
}

static void expect_held_in_jail(struct confined *confined)
{
    cr_expect_str_eq(fetch(confined, "/inside", CONFINED_FOLLOW), "jail/inside");
    cr_expect_str_eq(fetch(confined, "inside", CONFINED_FOLLOW), "jail/inside");
    expect_contains(fetch(confined, "../outside", CONFINED_FOLLOW), "No such file");
    expect_contains(fetch(confined, "/exit", CONFINED_FOLLOW), "No such file");
}

static const char *make_jail(void)
{
    cr_assert_eq(mkdir(scratch("jail"), 0755), 0);
    file_with_mode("jail/inside", 0644);
    cr_assert_eq(symlink(file_with_mode("outside", 0644), scratch("jail/exit")), 0);
    return scratch("jail");
}

Test(confined, stays_in_the_root_of_the_process)
{
    need_root();
    struct child *child = start_obedient();
    g_autoptr(Confined) confined = confined_to_process(child->pid, NULL);

    tell(child, format("os.chroot('%s'); os.chdir('/')", make_jail()));
    expect_held_in_jail(confined);
}

Test(confined, stays_in_a_directory)
{
    g_autoptr(Confined) confined = confined_to_directory(make_jail(), NULL);

    expect_held_in_jail(confined);
}

/* The program is set to a second user, and only the first may run it. */
static void expect_no_gain_from_exec(bool is_seen_before)
{
    struct child *child = start_obedient();
    const char *program = scratch("cat");

    cr_assert_eq(
        run(WORDS("install", "-o", "34567", "-g", "12345", "-m", "4550", "/bin/cat", program)).status, 0);
    cr_assert_eq(chown(file_with_mode("secret", 0600), 34567, 0), 0);
    tell(child, format("os.setgroups([]); os.setgid(%d); os.setuid(%d)", USER, USER));

    g_autoptr(Confined) early = confined_to_process(child->pid, NULL);
    tell(child, "print(); os.execv('./cat', ['cat'])");
    tell(child, "echo");
    if (!strstr(read_file(format("/proc/%d/status", child->pid)), "\t34567\n"))
        cr_skip_test("set-user-ID programs have no effect here");

    g_autoptr(Confined) late = confined_to_process(child->pid, NULL);
    expect_contains(fetch(is_seen_before ? early : late, "secret", CONFINED_FOLLOW), "Permission denied");
    cr_expect_str_eq(fetch(is_seen_before ? early : late, file_with_mode("public", 0644), CONFINED_FOLLOW),
                     "public");
}

Test(confined, gains_nothing_from_a_set_user_id_program)
{
    need_root();
    expect_no_gain_from_exec(true);
    expect_no_gain_from_exec(false);
}

Test(confined, root_can_act_as_a_user)
{
    need_root();
    g_autoptr(Confined) user = confined_to_user(USER, NULL);
    g_autoptr(Confined) nobody = confined_to_user(CONFINED_NOBODY, NULL);

    cr_assert(chmod(scratch(""), 0755) == 0 && chown(file_with_mode("own", 0640), USER, 0) == 0);
    cr_expect_str_eq(fetch(user, scratch("own"), CONFINED_FOLLOW), "own");
    expect_contains(fetch(nobody, scratch("own"), CONFINED_FOLLOW), "Permission denied");
}
