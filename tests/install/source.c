/* Installing from source. */
#include "install/installed.h"
#include "support/tmux.h"

static const char *files_below(const char *root)
{
    return must_run(WORDS("sh", "-c", "find \"$0\" -type f -printf '%P %m\\n' | LC_ALL=C sort", root));
}

Test(source, install_puts_five_files_in_place_and_uninstall_takes_them_away)
{
    const char *root = stage("install");

    cr_expect_str_eq(files_below(root), "usr/bin/pyframetop 755\n"
                                        "usr/share/bash-completion/completions/pyframetop 644\n"
                                        "usr/share/fish/vendor_completions.d/pyframetop.fish 644\n"
                                        "usr/share/man/man1/pyframetop.1 644\n"
                                        "usr/share/zsh/site-functions/_pyframetop 644\n");
    expect_main_job(format("%s/usr/bin/pyframetop", root));
    cr_expect_str_empty(files_below(stage("uninstall")));
}

Test(source, flags_from_the_environment_reach_every_step)
{
    g_setenv("CC", "their-cc", TRUE);
    g_setenv("CFLAGS", "-their-c", TRUE);
    g_setenv("CPPFLAGS", "-their-cpp", TRUE);
    g_setenv("LDFLAGS", "-their-ld", TRUE);

    const char *steps = make("--dry-run", format("BUILD=%s", scratch("build")));

    cr_expect(matches(steps, "^their-cc .* -their-cpp -their-c .* -c "), "%.3000s", steps);
    cr_expect(matches(steps, "^their-cc -their-c -their-ld "), "%.3000s", steps);
    cr_expect_not(matches(steps, "^(?!their-cc .*-their-c ).* -o "), "%.3000s", steps);
}

/* What is committed is enough. The clone is gone before the program runs. */
Test(source, builds_from_a_git_url)
{
    const char *clone = scratch("clone");

    if (!g_file_test(".git", G_FILE_TEST_EXISTS) && !g_getenv("CI"))
        cr_skip_test("the source is not in a git repository");
    must_run(
        WORDS("git", "clone", "--depth=1", format("file://%s", (char *)keep(g_get_current_dir())), clone));
    make("-C", clone, format("-j%u", g_get_num_processors()), "CFLAGS=-O0", "install",
         format("PREFIX=%s", scratch("prefix")));
    must_run(WORDS("rm", "-rf", clone));
    expect_main_job(scratch("prefix/bin/pyframetop"));
}
