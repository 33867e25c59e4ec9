/* The installed completions, by pressing Tab in each shell. */
#include <sys/stat.h>

#include "install/installed.h"
#include "support/tmux.h"

static void expect_completions(const char *shell)
{
    static const char *const lines[][2] = {
        {"reco", "record"},
        {"--vers", "--version"},
        {"--bat", "--batch"},
        {"dump --no-g", "dump --no-grouping"},
        {"record --nat", "record --native"},
        {"record -f speed", "record -f speedscope"},
        {"check --format=ju", "check --format=junit"},
        {"report my-r", "report my-run.pb.gz"},
        {"record -o my-r", "record -o my-run.pb.gz"},
        {"report --source-dir my-", "report --source-dir my-project/"},
        {"record -r 50 -- pyframet", "record -r 50 -- pyframetop"},
        {"record -- pyframetop dum", "record -- pyframetop dump"},
    };
    const char *root = stage("install");

    write_file(scratch("my-run.pb.gz"), "");
    cr_assert_eq(mkdir(scratch("my-project"), 0755), 0);
    g_setenv("HOME", scratch(""), TRUE);
    g_setenv("XDG_DATA_DIRS", scratch("usr/share"), TRUE);
    g_setenv("PATH", format("%s:%s", scratch("usr/bin"), g_getenv("PATH")), TRUE);
    must_run(WORDS("mv", format("%s/usr", root), scratch("usr")));
    tmux_start(100, 24);
    type_line(shell);
    await_screen("^ready>");
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        press("-l", format("pyframetop %s", lines[i][0]));
        press("Tab", "#"); /* or a suggestion would pass for a completion */
        await_screen(format("^ready> ?pyframetop %s ?#", lines[i][1]));
        press("C-u");
    }
}

Test(completions, bash)
{
    write_file(scratch("rc"), ". /usr/share/bash-completion/bash_completion; PS1='ready> '\n");
    expect_completions("exec bash --rcfile rc");
}

Test(completions, zsh)
{
    write_file(scratch(".zshrc"), "fpath=(~/usr/share/zsh/site-functions $fpath)\n"
                                  "autoload compinit; compinit -u -D; bindkey -e; PS1='ready> '\n");
    expect_completions("exec zsh -d");
}

Test(completions, fish)
{
    /* With this directory there, it does not start to read all manual pages. */
    cr_assert_eq(g_mkdir_with_parents(scratch(".local/share/fish/generated_completions"), 0755), 0);
    cr_assert_eq(g_mkdir_with_parents(scratch(".cache/fish/generated_completions"), 0755), 0);
    expect_completions("exec fish -C 'function fish_prompt; echo \"ready> \"; end'");
}
