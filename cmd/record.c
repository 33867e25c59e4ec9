/* pyframetop record: sample into one or more files. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "commands.h"
#include "formats/sources.h"
#include "recorder.h"
#include "session.h"

#define DEFAULT_STEM "pyframetop-%p-%t"

enum {
    MAX_PROFILE_BYTES = 2 << 20, /* then a fresh profile takes over */
    MAX_BATCH_TICKS = 1000,
};

struct record {
    struct target_options target;
    struct selection selection;
    struct outputs outputs;
    char *every_text, *keep_text;
    int64_t every;
    int keep;
    gboolean no_source;
    struct sources *sources;
};

static void record_clear(struct record *record)
{
    target_options_clear(&record->target);
    outputs_clear(&record->outputs);
    g_free(record->every_text);
    g_free(record->keep_text);
    g_clear_pointer(&record->sources, sources_free);
}

static bool parse_options(struct record *record, char **argv, int *status, GError **error)
{
    const GOptionEntry entries[] = {
        {"every", 0, 0, G_OPTION_ARG_FILENAME, &record->every_text,
         "Start new files this often. In their names %t is the time and %p the process", "TIME"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &record->keep_text, "With --every, keep only the last N files",
         "N"},
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &record->no_source, "Leave source text out of the HTML page",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context =
        options_new("record", "-p PID | -- PROGRAM [ARGUMENT...]",
                    "Sample into one or more files. SIGUSR1 writes what there is so far.");

    outputs_add_options(
        context, &record->outputs,
        "html (the default), flamegraph, pprof, folded, speedscope, firefox, chrometrace, callgrind or text");
    options_add_selection(context, &record->selection);
    options_add_async(context, &record->target.sampling);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_target(context, argv, &record->target, status, error) ||
        !options_parse_count("--keep", record->keep_text, G_MAXINT, &record->keep, error))
        return false;
    record->target.sampling.waiting_tasks = record->selection.idle;
    if (!record->every_text)
        return !record->keep || fail(error, "--keep needs --every, which makes the files that it counts");
    return options_parse_time("--every", record->every_text, &record->every, error) &&
           (record->every >= NS_PER_S || fail(error, "--every must be at least 1s"));
}

static bool check_names(const struct record *record, GError **error)
{
    for (size_t i = 0; record->every && i < record->outputs.count; i++)
        if (!recorder_name_has_time(record->outputs.list[i].path))
            return fail(error, "with --every each file needs a name of its own. Put %%t in the name %s",
                        record->outputs.list[i].path);
    return true;
}

/* The program's name, but not its arguments, which may hold secrets. */
static char *make_title(const struct target_options *target, int pid)
{
    g_autofree char *base = target->command ? g_path_get_basename(target->command[0]) : NULL;
    g_autofree char *program = base ? text_printable(base) : NULL;

    return program ? g_strdup_printf("%s (process %d)", program, pid) : g_strdup_printf("Process %d", pid);
}

static enum recorder_step next_step(enum session_event event, const struct profile *profile, int64_t file_end)
{
    if (event == SESSION_ENDED)
        return RECORDER_END;
    if (profile_read_facts(profile)->duration >= file_end)
        return RECORDER_NEXT_FILE;
    if (event == SESSION_POKED)
        return RECORDER_SNAPSHOT;
    return profile_size(profile) > MAX_PROFILE_BYTES ? RECORDER_NEW_PROFILE : RECORDER_GO_ON;
}

static void sample(const struct record *record, struct session *session, struct recorder *recorder)
{
    int64_t batch =
        CLAMP(MAX_BATCH_TICKS * NS_PER_S / record->target.sampling.rate, 50 * NS_PER_MS, NS_PER_S);
    g_autoptr(Profile) profile = profile_new();
    int64_t elapsed = 0, file_end = record->every ?: INT64_MAX;

    for (enum recorder_step step = RECORDER_GO_ON; step != RECORDER_END;) {
        int64_t interval = CLAMP(elapsed, 50 * NS_PER_MS, batch); /* a short run's source is read in time */
        enum session_event event = session_sample(session, profile, MIN(interval, file_end - elapsed));

        elapsed = profile_facts(profile)->duration;
        step = next_step(event, profile, file_end);
        if (record->sources)
            sources_collect(record->sources, profile);
        if (!recorder_add(recorder, profile, step) && step != RECORDER_END) {
            recorder_add(recorder, profile, RECORDER_END);
            return;
        }
        if (record->every && step == RECORDER_NEXT_FILE)
            file_end = (elapsed / record->every + 1) * record->every;
        if (step != RECORDER_GO_ON && profile_size(profile) > MAX_PROFILE_BYTES / 2) {
            struct profile *full = profile;

            profile = profile_new(); /* before the old one goes, so that its address differs */
            profile_free(full);
        }
        session_show_progress(session);
    }
}

bool command_record(char **argv, int *status, GError **error)
{
    CLEANUP(record_clear) struct record record = {0};

    if (!parse_options(&record, argv, status, error) ||
        !outputs_prepare(&record.outputs, "html", DEFAULT_STEM, error) || !check_names(&record, error))
        return false;

    int status_of_failure = *status;
    struct session *session = session_start(&record.target, status, error);

    if (!session)
        return false;

    if (outputs_include(&record.outputs, html_write) && !record.no_source)
        record.sources = sources_of_processes(session_pid(session));

    g_autofree char *title = make_title(&record.target, session_pid(session));
    struct recorder *recorder = recorder_new(&(struct recorder_options){
        .outputs = &record.outputs,
        .document = {.selection = &record.selection, .title = title, .sources = record.sources},
        .pid = session_pid(session),
        .every = record.every,
        .keep = record.keep,
    });

    sample(&record, session, recorder);
    if (recorder_finish(recorder, error))
        return session_finish(session, status, error);
    session_finish(session, status, NULL);
    *status = status_of_failure;
    return false;
}
