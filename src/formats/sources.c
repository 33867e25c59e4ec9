#include "formats/sources.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/confined.h"
#include "base/procfs.h"
#include "base/text.h"
#include "base/text_file.h"

enum {
    WAIT_SECONDS = 3,
    MOST_ASKED = 100000, /* then we forget what was asked for, to keep memory flat */
    MOST_OPEN_FILES = 128,
};

struct source_file {
    GHashTable *lines; /* text by number */
    bool changed;
};

/* Lines of one file that one process named. */
struct job {
    char *key; /* "pid path" */
    char *path, *shown_path;
    int pid;
    int64_t sampled; /* wall-clock time; 0 if unknown */
    GHashTable *lines;
};

struct sources {
    struct confined *confined; /* the directory or the first process; may be NULL */
    int pid;                   /* 0 for a directory */
    int64_t started;           /* of that process */
    GHashTable *asked;         /* "pid line path" */
    GThreadPool *reader;
    GHashTable *open_files; /* the reader's: descriptors by a job's key */

    GMutex lock; /* for all below */
    GCond idle;
    unsigned pending;
    GHashTable *files; /* struct source_file by path */
    size_t held;
};

/* Wall-clock time, or INT64_MAX if there is no such process. */
static int64_t start_of_process(int pid)
{
    g_autofree char *stat = procfs_read(pid, "stat", NULL);
    int64_t age = procfs_age(stat);

    return age == INT64_MAX ? INT64_MAX : clock_read(CLOCK_REALTIME) - age;
}

/* Drops leading directories one by one. What is left must still say which file is meant: it holds the shown
 * path, or if that is a full one, a directory. */
static int open_in_directory(struct confined *directory, const struct job *job)
{
    const char *rest = job->path;
    int fd;

    while ((fd = confined_open(directory, rest, CONFINED_FOLLOW, NULL)) < 0 && (rest = strchr(rest, '/'))) {
        rest++;
        if (*job->shown_path == '/' ? !strchr(rest, '/') : strlen(rest) < strlen(job->shown_path))
            break;
    }
    return fd;
}

/* `since` gets the time after which a change to the file is suspect. */
static int open_source(struct sources *sources, const struct job *job, int64_t *since)
{
    if (!sources->pid) {
        *since = job->sampled ? job->sampled : INT64_MAX;
        return open_in_directory(sources->confined, job);
    }
    if (job->pid == sources->pid) {
        *since = sources->started;
        return sources->confined ? confined_open(sources->confined, job->path, CONFINED_FOLLOW, NULL) : -1;
    }

    /* A process that is younger than the sample has only inherited the number. */
    g_autoptr(Confined) confined = confined_to_process(job->pid, NULL);
    *since = start_of_process(job->pid);
    return confined && *since <= job->sampled ? confined_open(confined, job->path, CONFINED_FOLLOW, NULL)
                                              : -1;
}

static void close_kept(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

/* Files stay open, for the lines that a process reaches just before its end. */
static int open_or_reuse(struct sources *sources, const struct job *job, int64_t *since)
{
    int fd = open_source(sources, job, since);
    void *kept;

    if (fd < 0)
        return g_hash_table_lookup_extended(sources->open_files, job->key, NULL, &kept)
                   ? GPOINTER_TO_INT(kept)
                   : -1;
    if (g_hash_table_size(sources->open_files) == MOST_OPEN_FILES)
        g_hash_table_remove_all(sources->open_files);
    g_hash_table_insert(sources->open_files, g_strdup(job->key), GINT_TO_POINTER(fd));
    return fd;
}

static char *printable_line(const char *start, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(start, MIN(length, 4 * (SOURCE_LINE_COLUMNS + 1)));
    g_autofree char *spaced = text_expand_tabs(valid);
    g_autoptr(GString) line = g_string_new(spaced);

    if (g_utf8_strlen(spaced, -1) > SOURCE_LINE_COLUMNS) {
        g_string_truncate(line, g_utf8_offset_to_pointer(spaced, SOURCE_LINE_COLUMNS) - spaced);
        g_string_append(line, "…");
    }
    return text_printable(line->str);
}

static void keep_lines(struct sources *sources, const struct job *job, const char *text, bool changed)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sources->lock);
    struct source_file *file = g_hash_table_lookup(sources->files, job->path);

    if (sources->held > SOURCE_HELD_BYTES)
        return;
    if (!file) {
        file = g_new0(struct source_file, 1);
        file->lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(sources->files, g_strdup(job->path), file);
        sources->held += strlen(job->path) + 512;
    }
    file->changed |= changed;
    text += text_file_mark(text);
    for (int number = 1; *text; number++, text = text_file_next_line(text)) {
        void *key = GINT_TO_POINTER(number);

        if (g_hash_table_contains(job->lines, key) && !g_hash_table_contains(file->lines, key)) {
            char *line = printable_line(text, text_file_line_length(text));

            g_hash_table_insert(file->lines, key, line);
            sources->held += strlen(line) + 48;
        }
    }
}

static void job_free(void *data)
{
    struct job *job = data;

    g_hash_table_unref(job->lines);
    g_free(job->shown_path);
    g_free(job->path);
    g_free(job->key);
    g_free(job);
}

static void do_job(void *job, void *data)
{
    struct sources *sources = data;
    struct stat status;
    int64_t since;
    int fd = open_or_reuse(sources, job, &since);
    g_autofree char *text = text_file_read(fd, SOURCE_FILE_BYTES, &status);

    if (text)
        keep_lines(sources, job, text, status.st_mtime > since / NS_PER_S + 1);
    job_free(job);
    g_mutex_lock(&sources->lock);
    if (--sources->pending == 0)
        g_cond_signal(&sources->idle);
    g_mutex_unlock(&sources->lock);
}

static void source_file_free(void *file)
{
    g_hash_table_unref(((struct source_file *)file)->lines);
    g_free(file);
}

static struct sources *sources_new(struct confined *confined)
{
    struct sources *sources = g_new0(struct sources, 1);

    sources->confined = confined;
    sources->asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sources->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_free);
    sources->open_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_kept);
    sources->reader = g_thread_pool_new(do_job, sources, 1, TRUE, NULL);
    g_mutex_init(&sources->lock);
    g_cond_init(&sources->idle);
    return sources;
}

struct sources *sources_of_processes(int pid)
{
    struct sources *sources = sources_new(confined_to_process(pid, NULL));

    sources->pid = pid;
    sources->started = start_of_process(pid);
    return sources;
}

struct sources *sources_in_directory(const char *directory, GError **error)
{
    struct confined *confined = confined_to_directory(directory, error);

    return confined ? sources_new(confined) : NULL;
}

void sources_free(struct sources *sources)
{
    g_mutex_lock(&sources->lock);
    bool busy = sources->pending > 0;
    g_mutex_unlock(&sources->lock);
    if (busy)
        return; /* the reader may never come back, and holds all of this */

    g_thread_pool_free(sources->reader, FALSE, TRUE);
    g_clear_pointer(&sources->confined, confined_free);
    g_hash_table_unref(sources->open_files);
    g_hash_table_unref(sources->files);
    g_hash_table_unref(sources->asked);
    g_mutex_clear(&sources->lock);
    g_cond_clear(&sources->idle);
    g_free(sources);
}

static void want_around(struct job *job, int line)
{
    for (int64_t near = (int64_t)line - SOURCE_CONTEXT; line > 0 && near - SOURCE_CONTEXT <= line; near++)
        g_hash_table_add(job->lines, GINT_TO_POINTER(near));
}

/* Adds the frame's lines to `jobs`, unless they were asked for before. "<string>" and its like are no files.
 */
static void ask_for(struct sources *sources, GHashTable *jobs, const struct frame *frame, int pid,
                    int64_t sampled)
{
    if (!*frame->path || *frame->path == '<' || frame->line <= 0 ||
        !g_hash_table_add(sources->asked, g_strdup_printf("%d %d %s", pid, frame->line, frame->path)))
        return;

    g_autofree char *key = g_strdup_printf("%d %s", pid, frame->path);
    struct job *job = g_hash_table_lookup(jobs, key);
    if (!job) {
        job = g_new(struct job, 1);
        *job = (struct job){
            g_steal_pointer(&key),       g_strdup(frame->path), g_strdup(frame->file), pid, sampled,
            g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(jobs, job->key, job);
    }
    want_around(job, frame->line);
    want_around(job, frame->first_line);
}

static void start_job(G_GNUC_UNUSED void *key, void *job, void *data)
{
    struct sources *sources = data;

    g_mutex_lock(&sources->lock);
    sources->pending++;
    g_mutex_unlock(&sources->lock);
    g_thread_pool_push(sources->reader, job, NULL);
}

void sources_collect(struct sources *sources, const struct profile *profile)
{
    /* The last process, plus 1, for which each was looked at. */
    g_autofree unsigned *frame_seen = g_new0(unsigned, profile_frame_count(profile) + 1);
    g_autofree unsigned *stack_seen = g_new0(unsigned, profile_stack_count(profile) + 1);
    g_autoptr(GHashTable) jobs = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t start = profile_read_facts(profile)->start;
    size_t count;
    const struct sample *samples = profile_samples(profile, &count);

    if (g_hash_table_size(sources->asked) > MOST_ASKED)
        g_hash_table_remove_all(sources->asked);
    for (size_t i = 0; i < count; i++) {
        int pid = sources->pid ? profile_thread(profile, samples[i].thread)->pid : 0;

        if (stack_seen[samples[i].stack] == pid + 1U)
            continue;
        stack_seen[samples[i].stack] = pid + 1U;

        struct stack stack = profile_stack(profile, samples[i].stack);
        int64_t sampled = sources->pid ? start + samples[i].time : start;
        for (const frame_id *id = stack.frames; stack.depth--; id++) {
            if (frame_seen[*id] != pid + 1U)
                ask_for(sources, jobs, profile_frame(profile, *id), pid, sampled);
            frame_seen[*id] = pid + 1U;
        }
    }
    g_hash_table_foreach(jobs, start_job, sources);
}

void sources_wait(struct sources *sources)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sources->lock);
    int64_t deadline = g_get_monotonic_time() + WAIT_SECONDS * G_TIME_SPAN_SECOND;

    while (sources->pending && g_cond_wait_until(&sources->idle, &sources->lock, deadline))
        continue;
}

const char *sources_line(struct sources *sources, const char *path, int line)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sources->lock);
    const struct source_file *file = g_hash_table_lookup(sources->files, path);

    return file ? g_hash_table_lookup(file->lines, GINT_TO_POINTER(line)) : NULL;
}

bool sources_changed(struct sources *sources, const char *path)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sources->lock);
    const struct source_file *file = g_hash_table_lookup(sources->files, path);

    return file && file->changed;
}
