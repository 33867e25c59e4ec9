#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "commands.h"
#include "session.h"
#include "top/table.h"

#define FIRST_REFRESH (250 * NS_PER_MS)
#define REFRESH NS_PER_S

enum {
    PLAIN_ROWS = 40,
    OTHER_LINES = 5, /* the headings, and the line that the cursor rests on */
    MAX_PROFILE_SIZE = 4 << 20,
};

static void draw(FILE *out, const struct session *session, const struct table *table, const char *python)
{
    g_autofree char *line = session_describe(session);
    struct winsize size = {0};

    ioctl(fileno(out), TIOCGWINSZ, &size);
    /* Home, clear, and no wrapping meanwhile. */
    fprintf(out, "\033[H\033[J\033[?7lProcess %d, Python %s; Ctrl-C ends\n%s\n\n", session_pid(session),
            python, line);
    table_print(table, out, size.ws_row ? MAX(size.ws_row - OTHER_LINES, 1) : PLAIN_ROWS);
    fputs("\033[?7h", out);
}

static bool show(struct session *session, const struct selection *selection, FILE *out)
{
    g_autoptr(Table) table = table_new();
    g_autoptr(Profile) profile = profile_new();
    bool is_live = isatty(fileno(out));
    enum session_event event = SESSION_INTERVAL;

    for (int64_t interval = FIRST_REFRESH; event != SESSION_ENDED; interval = REFRESH) {
        event = session_sample(session, profile, interval);
        table_add(table, profile, selection);
        if (is_live)
            draw(out, session, table, profile_facts(profile)->python);
        else if (event != SESSION_INTERVAL)
            table_print(table, out, PLAIN_ROWS);
        else
            session_show_progress(session);
        if (fflush(out) != 0)
            return false;
        profile_clear_samples(profile);
        if (profile_size(profile) > MAX_PROFILE_SIZE) {
            profile_free(profile);
            profile = profile_new();
        }
    }
    return true;
}

bool command_top(char **argv, int *status, GError **error)
{
    g_autoptr(GOptionContext) context = options_new("top", "-p PID | -- COMMAND [ARGUMENT...]",
                                                    "Show where a Python program spends its time.");
    CLEANUP(target_options_clear) struct target_options target = {0};
    struct selection selection = {0};

    options_add_selection(context, &selection);
    if (!options_parse_target(context, argv, &target, status, error))
        return false;

    struct session *session = session_start(&target, status, error);
    if (!session)
        return false;

    /* Standard output is the command's. */
    bool written = show(session, &selection, target.command ? stderr : stdout);
    int cause = errno;
    if (written)
        return session_finish(session, status, error);
    session_finish(session, &(int){0}, NULL);
    return fail(error, "cannot write the table: %s", g_strerror(cause));
}
