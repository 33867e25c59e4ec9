/* pyframetop top: the live view, or plain tables, of a process, a command or a recording. */
#include <errno.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "commands.h"
#include "inputs.h"
#include "top/plain.h"
#include "top_live.h"
#include "top_picker.h"
#include "top_terminal.h"

#define SHORTEST_INTERVAL (100 * NS_PER_MS)
#define DEFAULT_INTERVAL (2 * NS_PER_S)

struct top {
    struct target_options target;
    struct selection selection;
    gboolean batch;
    char **files, *source_directory, *interval_text;
    int64_t interval; /* between plain tables; 0 for one at the end */
    struct history *history;
    FILE *out;
    int write_error;
};

static void top_clear(struct top *top)
{
    target_options_clear(&top->target);
    g_strfreev(top->files);
    g_free(top->source_directory);
    g_free(top->interval_text);
    g_clear_pointer(&top->history, history_free);
}

static bool check_file_options(const struct top *top, GError **error)
{
    if (!top->files)
        return !top->source_directory ||
               fail(error, "--source-dir is for a recording. A process's source is found by itself");
    if (top->target.pid || top->target.command || top->files[1])
        return fail(error, "unexpected argument '%s'. Give one of -p PID, -- COMMAND or a recording",
                    top->files[top->files[1] != NULL]);
    if (g_str_has_suffix(top->files[0], ".py"))
        return fail(error, "%s is a script, not a recording. To start it: pyframetop -- python %s",
                    top->files[0], top->files[0]);
    return !(top->target.duration || top->interval_text || top->target.sampling.native) ||
           fail(error,
                "--duration, --interval and --native are for sampling. Leave them out with a recording");
}

static bool parse_options(struct top *top, char **argv, int *status, GError **error)
{
    const GOptionEntry entries[] = {
        {"batch", 'b', 0, G_OPTION_ARG_NONE, &top->batch, "Print plain tables, as when not on a terminal",
         NULL},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &top->interval_text,
         "Print a plain table this often (2s; with --duration, only at the end)", "TIME"},
        {"source-dir", 0, 0, G_OPTION_ARG_FILENAME, &top->source_directory,
         "Show a recording's hot lines from the files below DIR", "DIR"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &top->files, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context =
        options_new("top", "[-p PID | -- COMMAND [ARGUMENT...] | FILE]",
                    "Show where a Python program spends its time; ? lists the keys.\n"
                    "With no target, choose among the running Python processes.");

    options_add_selection(context, &top->selection);
    options_add_async(context, &top->target.sampling);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_target(context, argv, &top->target, status, error) || !check_file_options(top, error))
        return false;
    top->target.sampling.waiting_tasks = top->selection.idle;
    top->batch |= top->interval_text || !terminal_is_usable();
    top->interval = top->target.duration ? 0 : DEFAULT_INTERVAL;
    top->out = top->target.command && top->batch ? stderr : stdout; /* standard output is the command's */
    return !top->interval_text ||
           (options_parse_time("--interval", top->interval_text, &top->interval, error) &&
            (top->interval >= SHORTEST_INTERVAL || fail(error, "--interval must be at least 100ms")));
}

/* Standard error has no buffer, and a table is not to be mixed with a command's lines. */
static bool print_table(struct top *top, bool is_whole)
{
    g_autofree char *table = plain_table(history_ledger(top->history), &top->selection, is_whole);

    if (fputs(table, top->out) < 0 || fflush(top->out) != 0)
        top->write_error = errno;
    return !top->write_error;
}

/* A reader that has seen enough, as `head` has, is no failure. */
static bool check_written(const struct top *top, GError **error)
{
    return !top->write_error || top->write_error == EPIPE ||
           fail(error, "cannot write the table: %s", g_strerror(top->write_error));
}

static void print_tables(struct feed *feed, void *data)
{
    struct top *top = data;

    for (struct delivery delivery = {0}; !delivery.is_last && !top->write_error;) {
        feed_take(feed, true, &delivery);
        history_add(top->history, delivery.batch);
        if (delivery.is_last || delivery.is_poked)
            print_table(top, true);
        else if (top->interval && delivery.batch->ends_slice)
            print_table(top, false);
        batch_free(delivery.batch);
    }
}

static bool show_view(struct top *top, struct session *session, struct relay *relay, GError **error)
{
    int pid = session_pid(session);
    g_autofree char *command = top->target.command ? g_strjoinv(" ", top->target.command) : NULL;
    g_autofree char *title = command ? text_printable(command) : picker_describe(pid);
    g_autoptr(Sources) sources = sources_of_processes(pid);
    struct live_options live = {top->history, top->selection, title,         sources, NULL,
                                pid,          &top->target,   .relay = relay};

    if (!terminal_open(error))
        return false;
    session_on_stop(session, terminal_stop, NULL);
    feed_run(session, &(struct feed_options){NS_PER_S, true, top->target.sampling.native, terminal_wake},
             live_run, &live);
    session_on_stop(session, NULL, NULL);
    terminal_close();
    if (relay)
        relay_release(relay);
    if (top->target.duration)
        print_table(top, true);
    if (relay && live.user_has_quit && !session_target_has_ended(session))
        fputs("pyframetop: the command runs on; Ctrl-C interrupts it\n", stderr);
    return true;
}

static bool show_target(struct top *top, int *status, GError **error)
{
    bool needs_relay = top->target.command && !top->batch;
    g_autoptr(Relay) relay = needs_relay ? relay_new(error) : NULL;

    if (needs_relay && !relay)
        return false;
    top->target.terminal = relay ? relay_terminal(relay) : 0;

    struct session *session = session_start(&top->target, status, error);
    if (!session)
        return false;
    top->history =
        history_new(&(struct history_options){.by_thread = top->selection.by_thread, HISTORY_LIMITS});
    if (top->batch)
        feed_run(session,
                 &(struct feed_options){top->interval ?: NS_PER_S, .native = top->target.sampling.native},
                 print_tables, top);

    bool is_shown = (top->batch || show_view(top, session, relay, error)) && check_written(top, error);
    if (relay && !is_shown)
        relay_release(relay);
    return session_finish(session, is_shown ? status : &(int){0}, is_shown ? error : NULL) && is_shown;
}

static bool show_file(struct top *top, GError **error)
{
    g_autoptr(Sources) sources =
        top->source_directory ? sources_in_directory(top->source_directory, error) : NULL;
    g_autoptr(Profile) profile = NULL;
    struct load load = {.totals_only = top->batch};

    if ((top->source_directory && !sources) || !(profile = inputs_load_profile(top->files[0], &load, error)))
        return false;
    if (top->selection.gil && !inputs_check_timed(top->files[0], profile, "--gil", error))
        return false;
    top->history = history_of_recording(profile, top->selection.by_thread);
    if (top->batch) {
        print_table(top, true);
        return check_written(top, error);
    }

    g_autofree char *name = inputs_name(top->files[0]);
    g_autofree char *title = g_strconcat(name, load.unfinished ? " (unfinished)" : "", NULL);
    signal(SIGXFSZ, SIG_IGN);
    if (!terminal_open(error))
        return false;
    live_run(NULL,
             &(struct live_options){top->history, top->selection, title, sources, .recording = profile});
    terminal_close();
    return true;
}

bool command_top(char **argv, int *status, GError **error)
{
    CLEANUP(top_clear) struct top top = {.target.is_optional = true};

    if (!parse_options(&top, argv, status, error))
        return false;
    if (top.files)
        return show_file(&top, error);
    if (top.target.pid || top.target.command)
        return show_target(&top, status, error);
    if (top.batch) {
        picker_list();
        return fail(error, "no target. Give -p PID or -- COMMAND; --help lists the commands");
    }
    return picker_choose(&top.target.pid, error) && (!top.target.pid || show_target(&top, status, error));
}
