#include "top_live.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "outputs.h"
#include "top/display.h"
#include "top_terminal.h"

enum {
    /* Source text and a command's answer come a moment after a key, so look again at growing intervals. */
    FIRST_LOOK_MS = 15,
    LAST_LOOK_MS = 2000,
};

struct live {
    const struct live_options *options;
    struct feed *feed; /* NULL once it has ended */
    struct display *view;
    bool native, awaits_text;
    char *replaceable; /* the file that the user has been asked about */
};

static void want_source(void *data, const struct profile *profile)
{
    struct live *live = data;

    sources_collect(live->options->sources, profile);
    live->awaits_text = true;
}

static const char *source_line(void *live, const char *path, int line)
{
    return sources_line(((struct live *)live)->options->sources, path, line);
}

static bool source_changed(void *live, const char *path)
{
    return sources_changed(((struct live *)live)->options->sources, path);
}

static char *output(void *data)
{
    struct live *live = data;

    live->awaits_text = true;
    return relay_tail(live->options->relay);
}

static void ask_for_name(struct live *live)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *name = live->options->pid
                                ? g_strdup_printf("pyframetop-%d-%s.html", live->options->pid, time)
                                : g_strdup_printf("pyframetop-%s.html", time);

    g_clear_pointer(&live->replaceable, g_free);
    display_ask(live->view, DISPLAY_WRITE, "Write (.html, .pb.gz, .svg, ...): ", name);
}

/* The title has no arguments in it, since they may hold secrets. */
static bool write_profile(const struct live *live, const struct profile *profile, const char *path,
                          GError **error)
{
    const struct live_options *options = live->options;
    CLEANUP(outputs_clear) struct outputs outputs = {.paths = g_strdupv((char *[]){(char *)path, NULL})};
    g_autofree char *title =
        options->pid ? g_strdup_printf("Process %d", options->pid) : g_strdup(options->title);
    struct selection selection = display_selection(live->view);
    struct document document = {
        .profile = profile, .selection = &selection, .title = title, .sources = options->sources};

    if (!format_of_path(path))
        return fail(error, "the name implies no format. End it in .html, .pb.gz, .svg, .folded or .txt");
    /* The view shows waiting too. Where there is nothing else, that is what the user wants to keep. */
    selection.idle |= !selection_takes_any(&selection, profile);
    if (!outputs_prepare(&outputs, "html", NULL, error))
        return false;
    if (options->sources && outputs_include(&outputs, html_write))
        sources_collect(options->sources, profile);
    return output_write(outputs.list, path, &document, error);
}

static void write_file(struct live *live)
{
    const char *name = display_answer(live->view);
    g_autofree char *path =
        g_str_has_prefix(name, "~/") ? g_build_filename(g_get_home_dir(), name + 1, NULL) : g_strdup(name);
    g_autoptr(GError) error = NULL;
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (exists && !S_ISREG(status.st_mode)) {
        display_tell(live->view, "Not written: %s is not an ordinary file", path);
        return;
    }
    if (exists && g_strcmp0(path, live->replaceable) != 0) {
        g_free(live->replaceable);
        live->replaceable = g_strdup(path);
        display_ask(live->view, DISPLAY_WRITE, "It exists. Enter replaces it: ", path);
        return;
    }
    display_tell(live->view, "Writing %s", path);
    display_draw(live->view, terminal_canvas());
    terminal_show();

    g_autoptr(Profile) gathered =
        live->options->recording ? NULL : history_to_profile(live->options->history);
    const struct profile *profile = gathered ?: live->options->recording;
    if (write_profile(live, profile, path, &error))
        display_tell(live->view, "Wrote %.1f s to %s",
                     (double)profile_read_facts(profile)->duration / NS_PER_S, path);
    else
        display_tell(live->view, "Not written: %s", error->message);
}

static void switch_native(struct live *live)
{
    if (live->options->target->sampling.nonblocking) {
        display_tell(live->view, "Native frames need a thread to be stopped. Leave out --nonblocking");
        return;
    }
    live->native = !live->native;
    feed_set_native(live->feed, live->native);
    display_tell(live->view, "Native frames are %s from now on; r forgets the samples so far",
                 live->native ? "on" : "off");
}

/* False to quit. */
static bool act(struct live *live, enum display_request request)
{
    if (request == DISPLAY_NATIVE)
        switch_native(live);
    else if (request == DISPLAY_NAME_OF_FILE)
        ask_for_name(live);
    else if (request == DISPLAY_WRITE)
        write_file(live);
    else if (request == DISPLAY_SEND && !relay_send_line(live->options->relay, display_answer(live->view)))
        display_tell(live->view, "The command is not reading its input");
    return request != DISPLAY_QUIT;
}

/* Only a parent learns how. */
static char *describe_end(const struct live_options *options)
{
    siginfo_t end = {0};

    if (!options->target->command || waitid(P_PID, options->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !end.si_pid)
        return g_strdup_printf("Process %d has ended. This is its last picture; q quits.", options->pid);
    if (end.si_code == CLD_EXITED)
        return g_strdup_printf("The command has ended with status %d. q quits and prints its output.",
                               end.si_status);
    return g_strdup_printf("The command was ended by signal %d (%s). q quits.", end.si_status,
                           strsignal(end.si_status));
}

/* False to quit. A run with --duration never waits for a key. */
static bool take_batches(struct live *live)
{
    for (struct delivery delivery; live->feed && feed_take(live->feed, false, &delivery);) {
        display_add(live->view, delivery.batch);
        batch_free(delivery.batch);
        if (!delivery.is_last)
            continue;
        if (!delivery.target_has_ended || live->options->target->duration)
            return false;

        g_autofree char *reason = describe_end(live->options);
        display_end(live->view, reason);
        live->feed = NULL;
        terminal_take_signals();
    }
    return true;
}

void live_run(struct feed *feed, void *data)
{
    struct live_options *options = data;
    struct live live = {options, feed, .native = feed && options->target->sampling.native};
    struct display_host host = {.data = &live, .output = options->relay ? output : NULL};

    if (options->sources)
        host = (struct display_host){&live, want_source, source_line, source_changed, host.output};
    live.view = display_new(
        options->history, &(struct display_options){options->title, options->pid, options->selection, host});
    for (int look = LAST_LOOK_MS; take_batches(&live);) {
        live.awaits_text = false;
        display_draw(live.view, terminal_canvas());

        int key = terminal_wait(live.awaits_text && look < LAST_LOOK_MS ? look : -1);
        options->user_has_quit = key > 0 && !act(&live, display_press(live.view, key));
        if (key == TERMINAL_QUIT || options->user_has_quit)
            break;
        look = key > 0 ? FIRST_LOOK_MS : MIN(2 * look, LAST_LOOK_MS);
    }
    display_free(live.view);
    g_free(live.replaceable);
}
