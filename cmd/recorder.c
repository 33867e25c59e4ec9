#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/load.h"
#include "formats/pprof.h"
#include "output_file.h"
#include "stream.h"

enum {
    MAX_BACKLOG = 32 << 20, /* bytes of pieces not yet written */
    MAX_CONVERSIONS_DUE = 64,
};

/* One stretch of the run, and the file that it makes of each output. */
struct segment {
    char **paths;
    struct draft *drafts; /* of the recordings */
    bool *broken;         /* a write to the recording failed, so nothing more may follow it */
    int spool;
    char *spool_path; /* while it has a name, and is ours to delete */
    bool spool_broken;
};

struct job {
    struct segment *segment;
    GByteArray *piece;
    enum recorder_step step;
    bool has_samples;
};

struct recorder {
    struct recorder_options options;
    const struct format *recording;
    /* The caller's. */
    struct segment *segment;
    struct pprof_encoder *encoder;
    struct run_facts origin;
    bool has_samples, ever_had_samples;
    /* The converter's: the paths of finished segments, oldest first. */
    GQueue finished;
    GThreadPool *writer, *converter;
    atomic_size_t backlog;
    _Atomic(GError *) error; /* the first */
};

static void keep_error(struct recorder *recorder, GError *error)
{
    GError *none = NULL;

    if (error && !atomic_compare_exchange_strong(&recorder->error, &none, error))
        g_error_free(error);
}

/* Replaces %p, %t and %% in the last part of a path. */
static char *expand(const char *pattern, int pid, int64_t time)
{
    const char *at = strrchr(pattern, '/') ?: pattern;
    GString *path = g_string_new_len(pattern, at - pattern);
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time / NS_PER_S);
    g_autofree char *stamp = g_date_time_format(date, "%Y%m%dT%H%M%SZ");

    for (; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("pt%", at[1]))
            g_string_append_c(path, *at);
        else if (*++at == 'p')
            g_string_append_printf(path, "%d", pid);
        else
            g_string_append(path, *at == 't' ? stamp : "%");
    }
    return g_string_free(path, FALSE);
}

bool recorder_name_has_time(const char *pattern)
{
    g_autofree char *early = expand(pattern, 0, 0), *late = expand(pattern, 0, NS_PER_S);

    return !g_str_equal(early, late);
}

static struct segment *segment_new(const struct recorder_options *options, int64_t time)
{
    struct segment *segment = g_new0(struct segment, 1);
    size_t count = options->outputs->count;

    segment->paths = g_new0(char *, count + 1);
    segment->drafts = g_new(struct draft, count);
    segment->broken = g_new0(bool, count);
    segment->spool = -1;
    for (size_t i = 0; i < count; i++) {
        segment->paths[i] = expand(options->outputs->list[i].path, options->pid, time);
        segment->drafts[i] = NO_DRAFT;
    }
    return segment;
}

static void segment_free(struct segment *segment)
{
    for (size_t i = 0; segment->paths[i]; i++)
        draft_end(&segment->drafts[i]);
    close_fd(&segment->spool);
    if (segment->spool_path)
        unlink(segment->spool_path);
    g_free(segment->spool_path);
    g_strfreev(segment->paths);
    g_free(segment->drafts);
    g_free(segment->broken);
    g_free(segment);
}

static bool write_all(int fd, const char *path, const GByteArray *bytes, GError **error)
{
    for (size_t done = 0; done < bytes->len;) {
        ssize_t size = write(fd, bytes->data + done, bytes->len - done);

        if (size < 0)
            return output_file_failed(path, errno, error);
        done += size;
    }
    return true;
}

/* A recording takes its name with its first samples: no sooner, so that a run that fails spares the old
 * file, and no later, so that one that is killed leaves the new. */
static bool append_to_recording(struct segment *segment, size_t index, const struct output *output,
                                const GByteArray *member, GError **error)
{
    struct draft *draft = &segment->drafts[index];
    const char *path = segment->paths[index];

    if (output->stream >= 0)
        return stream_write(output, member->data, member->len, error);
    return (draft->fd >= 0 || draft_begin(draft, path, error)) && write_all(draft->fd, path, member, error) &&
           draft_publish(draft, error);
}

/* The spool lies beside an output where it can, as /tmp may be memory. It is a recording itself, so unless
 * there is another it keeps its name, in case we are killed or the disk fills. */
static bool append_to_spool(struct segment *segment, size_t index, const struct outputs *outputs,
                            const GByteArray *member, GError **error)
{
    const struct output *output = &outputs->list[index];
    const char *shown = output->stream < 0 ? segment->paths[index] : g_get_tmp_dir();

    if (segment->spool < 0 && output->stream >= 0) {
        segment->spool = output_file_nameless();
    } else if (segment->spool < 0) {
        g_autofree char *directory = g_path_get_dirname(segment->paths[index]);
        g_autofree char *path = g_build_filename(directory, "pyframetop-partial-XXXXXX.pb.gz", NULL);

        segment->spool = g_mkstemp_full(path, O_RDWR | O_CLOEXEC | O_APPEND, 0600);
        if (segment->spool >= 0 && outputs_include(outputs, pprof_write))
            unlink(path);
        else if (segment->spool >= 0)
            segment->spool_path = g_steal_pointer(&path);
    }
    return segment->spool < 0 ? output_file_failed(shown, errno, error)
                              : write_all(segment->spool, shown, member, error);
}

static void append(struct recorder *recorder, struct segment *segment, const GByteArray *piece)
{
    g_autoptr(GByteArray) member = pprof_compress(piece);
    bool spooled = false;

    for (size_t i = 0; segment->paths[i]; i++) {
        const struct output *output = &recorder->options.outputs->list[i];
        GError *error = NULL;

        if (output->format == recorder->recording) {
            segment->broken[i] =
                segment->broken[i] || !append_to_recording(segment, i, output, member, &error);
        } else if (!spooled) {
            segment->spool_broken = segment->spool_broken ||
                                    !append_to_spool(segment, i, recorder->options.outputs, member, &error);
            spooled = true;
        }
        keep_error(recorder, error);
    }
}

/* A command that cleans its build directory may have taken our file along. */
static void restore_recordings(struct recorder *recorder, const struct segment *segment)
{
    for (size_t i = 0; segment->paths[i]; i++) {
        GError *error = NULL;

        draft_restore(&segment->drafts[i], &error);
        keep_error(recorder, error);
    }
}

/* The second thread. */
static void write_job(void *data, void *context)
{
    struct recorder *recorder = context;
    g_autofree struct job *job = data;

    if (job->piece) {
        append(recorder, job->segment, job->piece);
        recorder->backlog -= job->piece->len;
        g_clear_pointer(&job->piece, g_byte_array_unref);
    }
    if (job->step > RECORDER_SNAPSHOT)
        restore_recordings(recorder, job->segment);
    /* Snapshots asked for faster than they are written are one snapshot. */
    if (job->step > RECORDER_SNAPSHOT ||
        (job->step == RECORDER_SNAPSHOT && !g_thread_pool_unprocessed(recorder->converter)))
        g_thread_pool_push(recorder->converter, g_steal_pointer(&job), NULL);
}

static struct profile *read_spool(const struct recorder *recorder, const struct segment *segment,
                                  GError **error)
{
    /* Opened anew, it has an offset of its own. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", segment->spool);
    struct load load = {.totals_only =
                            outputs_want_totals_only(recorder->options.outputs, recorder->recording)};

    return load_path(path, &load, error);
}

static void leave_spool(struct segment *segment)
{
    g_autofree char *path = g_steal_pointer(&segment->spool_path);

    stream_await_stderr();
    fprintf(stderr, "pyframetop: the samples are kept in %s, for 'pyframetop report' to convert\n", path);
}

static void convert(struct recorder *recorder, struct segment *segment, enum recorder_step step)
{
    GError *error = NULL;
    g_autoptr(Profile) profile = read_spool(recorder, segment, &error);
    struct document document = recorder->options.document;
    bool lacks_file = !profile && !segment->spool_broken;

    keep_error(recorder, error);
    document.profile = profile;
    for (size_t i = 0; profile && segment->paths[i]; i++) {
        const struct output *output = &recorder->options.outputs->list[i];

        /* What went down a pipe cannot be taken back, so it goes once. */
        if (output->format == recorder->recording || (output->stream >= 0 && step == RECORDER_SNAPSHOT))
            continue;
        error = NULL;
        if (output->stream >= 0)
            stream_write_document(output, &document, &error);
        else
            lacks_file |= !output_write(output, segment->paths[i], &document, &error);
        keep_error(recorder, error);
    }
    if (lacks_file && step != RECORDER_SNAPSHOT && segment->spool_path)
        leave_spool(segment);
    if (profile && step == RECORDER_END && !recorder->options.every) {
        stream_await_stderr();
        outputs_warn_if_empty(&document);
    }
}

static void announce(const struct recorder *recorder, const struct segment *segment)
{
    for (size_t i = 0; segment->paths[i]; i++) {
        const struct output *output = &recorder->options.outputs->list[i];

        if (output->stream < 0 && !recorder->error)
            fprintf(stderr, "%sWrote %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", segment->paths[i]);
    }
}

/* Deletes only what this run wrote, and nothing once a write has failed. */
static void retire(struct recorder *recorder, const struct segment *segment)
{
    if (!recorder->options.keep || recorder->error)
        return;
    g_queue_push_tail(&recorder->finished, g_strdupv(segment->paths));
    if (recorder->finished.length > (guint)recorder->options.keep) {
        g_auto(GStrv) oldest = g_queue_pop_head(&recorder->finished);

        for (size_t i = 0; oldest[i]; i++)
            if (recorder->options.outputs->list[i].stream < 0)
                unlink(oldest[i]);
    }
}

/* The third thread. */
static void convert_job(void *data, void *context)
{
    struct recorder *recorder = context;
    g_autofree struct job *job = data;

    /* On a shared CPU it must not push the sampler aside. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    if (job->has_samples) {
        if (job->segment->spool >= 0)
            convert(recorder, job->segment, job->step);
        stream_await_stderr();
        announce(recorder, job->segment);
        if (job->step != RECORDER_SNAPSHOT)
            retire(recorder, job->segment);
    }
    if (job->step != RECORDER_SNAPSHOT)
        segment_free(job->segment);
}

struct recorder *recorder_new(const struct recorder_options *options)
{
    struct recorder *recorder = g_new0(struct recorder, 1);

    recorder->options = *options;
    recorder->recording = format_named("pprof", NULL);
    recorder->writer = g_thread_pool_new(write_job, recorder, 1, TRUE, NULL);
    recorder->converter = g_thread_pool_new(convert_job, recorder, 1, TRUE, NULL);
    return recorder;
}

/* Files are named for the moment they were due, so that two never share a second. */
static void begin_segment(struct recorder *recorder, int64_t run_start)
{
    int64_t every = recorder->options.every;

    recorder->segment =
        segment_new(&recorder->options, run_start + (every ? recorder->origin.duration / every * every : 0));
    recorder->encoder = pprof_encoder_new(recorder->options.document.selection, &recorder->origin);
    recorder->has_samples = false;
}

static void check_backlog(struct recorder *recorder)
{
    GError *error = NULL;

    if (recorder->backlog > MAX_BACKLOG ||
        g_thread_pool_unprocessed(recorder->converter) > MAX_CONVERSIONS_DUE)
        fail(&error,
             "sampling stopped because the output cannot keep up. Lower --rate, or write to a local disk");
    keep_error(recorder, error);
}

bool recorder_add(struct recorder *recorder, struct profile *profile, enum recorder_step step)
{
    enum pprof_ending ending = step >= RECORDER_NEXT_FILE ? PPROF_FINISHED : step ? PPROF_FLUSH : PPROF_MORE;
    struct job *job = g_new0(struct job, 1);
    size_t count;

    if (!recorder->segment)
        begin_segment(recorder, profile_facts(profile)->start);
    profile_samples(profile, &count);
    recorder->has_samples |= count > 0;
    recorder->ever_had_samples |= count > 0;
    *job = (struct job){.segment = recorder->segment, .step = step, .has_samples = recorder->has_samples};
    if (recorder->has_samples) {
        job->piece = pprof_encode(recorder->encoder, profile, ending);
        recorder->backlog += job->piece->len;
    }
    g_thread_pool_push(recorder->writer, job, NULL);
    profile_clear_samples(profile);
    if (ending == PPROF_FINISHED) {
        g_clear_pointer(&recorder->encoder, pprof_encoder_free);
        recorder->segment = NULL;
        recorder->origin = *profile_facts(profile);
    }
    check_backlog(recorder);
    return !recorder->error;
}

bool recorder_finish(struct recorder *recorder, GError **error)
{
    streams_begin_finishing();
    g_thread_pool_free(recorder->writer, FALSE, TRUE);
    g_thread_pool_free(recorder->converter, FALSE, TRUE);
    stream_await_stderr();

    GError *cause = recorder->error;

    if (!recorder->ever_had_samples)
        fputs("pyframetop: no samples were taken, so nothing was written\n", stderr);
    g_queue_clear_full(&recorder->finished, (GDestroyNotify)g_strfreev);
    g_free(recorder);
    if (cause)
        g_propagate_error(error, cause);
    return !cause;
}
