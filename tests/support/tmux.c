#include "support/tmux.h"

#include <unistd.h>

enum {
    PATIENCE_S = 40,
    POLL_US = 30000,
};

static const char *socket_path;

const char *tmux_with(const char *const *arguments)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "tmux", "-u", "-S", socket_path, NULL);
    g_strv_builder_addv(builder, (const char **)arguments);

    g_auto(GStrv) words = g_strv_builder_end(builder);
    struct outcome outcome = run((const char *const *)words);
    cr_assert_eq(outcome.status, 0, "tmux %s: %s", arguments[0], outcome.err);
    return outcome.out;
}

/* The server stays in the foreground, as our child, and so ends with us. */
void tmux_start(int width, int height)
{
    socket_path = scratch("tmux");
    write_file(scratch("tmux.conf"),
               "set -g status off\nset -g default-terminal screen-256color\nset -g escape-time 0\n");
    g_setenv("P", keep(g_canonicalize_filename(built("pyframetop"), NULL)), TRUE);
    g_setenv("ROOT", keep(g_get_current_dir()), TRUE);
    g_setenv("LC_ALL", "C.UTF-8", TRUE);
    g_unsetenv("NO_COLOR");
    g_unsetenv("TMUX");
    start(WORDS("tmux", "-u", "-D", "-S", socket_path, "-f", scratch("tmux.conf")));
    while (run(WORDS("tmux", "-N", "-S", socket_path, "show-options", "-s")).status != 0)
        g_usleep(POLL_US);
    tmux("new-session", "-d", "-x", format("%d", width), "-y", format("%d", height), "-c", scratch(""), "env",
         "PS1=$ ", "HISTFILE=", "bash", "--norc", "--noediting");
    await_screen("^\\$");
}

void type_line(const char *line)
{
    press("-l", "--", line);
    press("Enter");
}

bool matches(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

static const char *await(const char *pattern, bool is_wanted)
{
    for (gint64 end = g_get_monotonic_time() + PATIENCE_S * G_TIME_SPAN_SECOND;; g_usleep(POLL_US)) {
        const char *screen = tmux("capture-pane", "-p");

        if (matches(screen, pattern) == is_wanted)
            return screen;
        cr_assert(g_get_monotonic_time() < end, "/%s/ is %s the screen:\n%s", pattern,
                  is_wanted ? "not on" : "still on", screen);
    }
}

const char *await_screen(const char *pattern)
{
    return await(pattern, true);
}

const char *await_screen_without(const char *pattern)
{
    return await(pattern, false);
}
