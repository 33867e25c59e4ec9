/* pyframetop snapshot: a small summary of one or more runs, fit to commit. */
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "commands.h"
#include "compare/summary_file.h"
#include "compare/tally.h"
#include "inputs.h"
#include "launch.h"
#include "outputs.h"
#include "profile/merge.h"
#include "session.h"

#define STRETCH (100 * NS_PER_MS)

enum {
    SNAPSHOT_RATE = 1000,
    MAX_PROFILE_BYTES = 16 << 20, /* then a fresh profile takes over, unless the recording is kept */
};

struct snapshot_job {
    struct target_options target;
    struct outputs output, recordings;
    char *runs_text, **inputs;
    int runs;
    struct summary *summary;
    struct profile *recording; /* of all runs so far */
    bool cut_short;            /* the last run, by a signal or the end of the process */
};

static void job_clear(struct snapshot_job *job)
{
    target_options_clear(&job->target);
    outputs_clear(&job->output);
    outputs_clear(&job->recordings);
    g_free(job->runs_text);
    g_strfreev(job->inputs);
    g_clear_pointer(&job->summary, summary_free);
    g_clear_pointer(&job->recording, profile_free);
}

static void write_snapshot(const struct document *document, FILE *out)
{
    summary_write(document->subject, out);
}

static const struct format snapshot_formats[] = {{"snapshot", .suffixes = {".json"}, write_snapshot}, {0}};

static bool prepare_outputs(struct snapshot_job *job, GError **error)
{
    char **paths = job->output.paths;

    if (!paths || paths[1])
        return fail(error, "name one file for the snapshot with -o, such as -o new.json");
    if (format_of_path(paths[0]))
        return fail(error, "%s is no name for a snapshot, which is JSON. For a profile, use --recording",
                    paths[0]);
    job->output.table = snapshot_formats;
    job->output.format_name = g_strdup(snapshot_formats->name);
    return outputs_prepare(&job->output, NULL, NULL, error) &&
           (!job->recordings.paths || outputs_prepare(&job->recordings, "pprof", NULL, error));
}

static bool parse_options(struct snapshot_job *job, char **argv, int *status, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &job->output.paths, "Write the snapshot here",
         "FILE"},
        {"runs", 0, 0, G_OPTION_ARG_FILENAME, &job->runs_text,
         "Run the command this often; with -p, take this many stretches of --duration (1)", "N"},
        {"recording", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job->recordings.paths,
         "Keep all samples here too, in any format of record. May be repeated", "FILE"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job->inputs,
         "In place of a target, join the runs of this snapshot or recording. May be repeated", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context =
        options_new("snapshot", "-o FILE (-p PID -d TIME | -- PROGRAM [ARGUMENT...] | --from FILE...)",
                    "Write a small summary, fit to commit, for 'pyframetop check' to compare.");
    struct target_options *target = &job->target;

    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_target(context, argv, target, status, error) ||
        !options_parse_count("--runs", job->runs_text, MAX_RUNS, &job->runs, error))
        return false;
    if (job->inputs && (target->pid || target->command || job->runs_text || job->recordings.paths))
        return fail(error, "--from takes the runs from files. Leave out the target, --runs and --recording");
    if (!job->inputs && !target->pid && !target->command)
        return fail(error, "no target. Give -p PID, -- COMMAND or --from FILE");
    if (target->pid && job->runs > 1 && !target->duration)
        return fail(error, "with -p, --runs needs --duration: the length of each run");
    if (target->sampling.full_filenames)
        return fail(error, "a snapshot holds no absolute paths. Leave out --full-filenames");
    return prepare_outputs(job, error);
}

static struct profile *sample(const struct snapshot_job *job, struct session *session, struct tally *tally)
{
    struct profile *profile = profile_new();
    size_t counted = 0;

    for (enum session_event event = SESSION_INTERVAL; event != SESSION_ENDED;) {
        event = session_sample(session, profile, STRETCH);
        tally_add(tally, profile, counted);
        if (!job->recordings.count)
            profile_clear_samples(profile);
        profile_samples(profile, &counted);
        if (!job->recordings.count && event != SESSION_ENDED && profile_size(profile) > MAX_PROFILE_BYTES) {
            g_autoptr(Profile) full = profile;

            tally_settle(tally, full);
            profile = profile_new();
        }
        session_show_progress(session);
    }
    return profile;
}

static bool run_once(struct snapshot_job *job, int *status, GError **error)
{
    struct session *session = session_start(&job->target, status, error);

    if (!session)
        return false;

    struct tally *tally = tally_new(true);
    g_autoptr(Profile) profile = sample(job, session, tally);
    int pid = session_pid(session);

    /* With -p and no duration, those are how a run ends. */
    job->cut_short = job->target.command ? session_was_interrupted(session)
                                         : job->target.duration && (session_was_interrupted(session) ||
                                                                    session_target_has_ended(session));

    bool finished = session_finish(session, status, error);
    if (job->target.command)
        waitpid(pid, NULL, WNOHANG);
    tally_settle(tally, profile);

    g_autoptr(Summary) run = tally_finish(tally);
    summary_merge(job->summary, run);
    if (job->recording)
        profile_merge(job->recording, profile);
    else if (job->recordings.count)
        job->recording = g_steal_pointer(&profile);
    if (job->recording)
        profile_facts(job->recording)->repeats = job->summary->runs->len - 1;
    return finished;
}

static bool write_outputs(const struct outputs *outputs, const struct document *document, GError **error)
{
    if (!outputs_write(outputs, document, error))
        return false;
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->list[i].stream < 0)
            fprintf(stderr, "Wrote %s\n", outputs->list[i].path);
    return true;
}

/* The profile of a hung command is worth keeping, but not as a baseline. */
static void keep_hung_runs(const struct snapshot_job *job)
{
    struct output beside = job->output.list[0];
    g_autofree char *path = g_strconcat(beside.path, ".hung", NULL);
    g_autoptr(GError) error = NULL;

    beside.path = path;
    if (beside.stream < 0 && !write_outputs(&(struct outputs){.list = &beside, .count = 1},
                                            &(struct document){.subject = job->summary}, &error))
        fprintf(stderr, "pyframetop: %s\n", error->message);
}

/* False, with `status` as the command's own, if the runs make no baseline. */
static bool run_all(struct snapshot_job *job, int *status, GError **error)
{
    struct launch_settings settings = launch_save_settings();
    const char *path = job->output.paths[0];
    int status_of_failure = *status;

    job->summary = summary_new(job->runs);
    for (int run = 1; run <= job->runs; run++) {
        int64_t began = clock_now();

        launch_restore_settings(&settings);
        *status = status_of_failure;
        if (!run_once(job, status, error))
            return false;
        if (*status == EXIT_HUNG && job->target.hang_timeout &&
            clock_now() - began >= job->target.hang_timeout)
            keep_hung_runs(job);
        if (*status)
            return fail(error, "run %d of %d ended with status %d, so %s was not written", run, job->runs,
                        *status, path);
        *status = status_of_failure;
        if (job->cut_short)
            return fail(error, "run %d of %d was cut short, so %s was not written", run, job->runs, path);
        if (!summary_run(job->summary, run - 1)->samples[CLOCK_WALL])
            return fail(error, "run %d of %d has no samples of Python code, so %s was not written", run,
                        job->runs, path);
    }
    return true;
}

static bool join_inputs(struct snapshot_job *job, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)summary_free);
    uint32_t runs = 0;

    for (char **path = job->inputs; *path; path++) {
        struct summary *part = inputs_load_summary(*path, error);

        if (!part)
            return false;
        g_ptr_array_add(parts, part);
        runs += part->runs->len;
        if (runs > MAX_RUNS)
            return fail(error, "a snapshot holds at most %d runs. Join fewer files", MAX_RUNS);
    }
    job->summary = summary_new(runs);
    for (guint i = 0; i < parts->len; i++)
        summary_merge(job->summary, parts->pdata[i]);
    return true;
}

bool command_snapshot(char **argv, int *status, GError **error)
{
    CLEANUP(job_clear)
    struct snapshot_job job = {
        .runs = 1, .target = {.is_optional = true, .sampling = {.rate = SNAPSHOT_RATE, .measure_cpu = true}}};

    if (!parse_options(&job, argv, status, error))
        return false;

    bool complete = job.inputs ? join_inputs(&job, error) : run_all(&job, status, error);
    struct document document = {.profile = job.recording,
                                .selection = &(struct selection){0},
                                .title = "Snapshot",
                                .subject = job.summary};

    if (job.recording && !write_outputs(&job.recordings, &document, complete ? error : NULL))
        return false;
    if (!complete || !write_outputs(&job.output, &document, error))
        return false;
    *status = 0;
    return true;
}
