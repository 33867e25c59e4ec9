#include "jit/followed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/confined.h"
#include "base/procfs.h"
#include "base/text.h"

#define CLOCK_SLACK (20 * NS_PER_MS) /* the times of files and of processes move in ticks */

enum {
    TAIL_SIZE = 4096,
    SMALL_FILE = 16 << 10, /* is read at once */
};

struct followed_file {
    const struct process *process; /* NULL if the user named the file */
    char *path, *probe_path;
    struct file_reader reader;
    int fd;
    struct stat probed, marked, read; /* when it was last looked for, marked and read */
    bool replaced;
    bool read_due;
    bool read_while_fresh; /* it may have been written again without its time changing */
    off_t offset, consumed;
    uint8_t tail[TAIL_SIZE]; /* what stood before `tail_end`; if that changes, the file was rewritten */
    off_t tail_end;
};

struct followed_file *followed_file_of_user(const char *path, struct file_reader reader)
{
    struct followed_file *file = g_new0(struct followed_file, 1);

    file->path = g_strdup(path);
    file->reader = reader;
    file->fd = -1;
    return file;
}

struct followed_file *followed_file_of_process(const struct process *process, const char *path,
                                               struct file_reader reader)
{
    struct followed_file *file = followed_file_of_user(path, reader);

    file->process = process;
    file->probe_path = g_strconcat("root", path, NULL);
    return file;
}

void followed_file_free(struct followed_file *file)
{
    close_fd(&file->fd);
    g_free(file->probe_path);
    g_free(file->path);
    g_free(file);
}

void followed_file_complain(const struct followed_file *file, const char *verdict, const char *cause)
{
    g_autofree char *shown = text_printable(file->path);
    g_autofree char *complaint = g_strdup_printf("%s %s: %s", shown, verdict, cause);

    jit_store_note(file->reader.store, file->reader.store->complaints, complaint);
}

static int64_t time_written(const struct stat *status)
{
    return status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
}

static int open_for_user(const struct followed_file *file, GError **error)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        fail(error, "%s", g_strerror(errno));
    return fd;
}

static int open_for_process(const struct followed_file *file, GError **error)
{
    g_autoptr(Confined) root = confined_to_process(file->process->pid, error);
    int fd = root ? confined_open(root, file->path, CONFINED_NO_FINAL_LINK, error) : -1;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0)
        return fd;
    if (status.st_nlink > 1)
        fail(error, "it is a hard link");
    else if (status.st_uid != confined_uid(root) && status.st_uid != 0)
        fail(error, "it belongs to user %u, and the process to user %u", status.st_uid, confined_uid(root));
    else
        return fd;
    close(fd);
    return -1;
}

static size_t read_tail(const struct followed_file *file, uint8_t tail[TAIL_SIZE])
{
    size_t size = MIN(file->tail_end, TAIL_SIZE);

    return MAX(pread(file->fd, tail, size, file->tail_end - size), 0);
}

static void remember_tail(struct followed_file *file, off_t end)
{
    file->tail_end = end;
    read_tail(file, file->tail);
}

static bool tail_has_changed(const struct followed_file *file)
{
    uint8_t tail[TAIL_SIZE];
    size_t size = read_tail(file, tail);

    return size != MIN((size_t)file->tail_end, TAIL_SIZE) || memcmp(tail, file->tail, size) != 0;
}

static void note_length(struct followed_file *file)
{
    file->read_due = file->fd >= 0 && fstat(file->fd, &file->marked) == 0;
}

/* An earlier process with the same id left it. This one may yet append to it. */
static bool is_stale(const struct followed_file *file)
{
    return file->process && time_written(&file->marked) + CLOCK_SLACK <
                                clock_read(CLOCK_REALTIME) - process_age(file->process);
}

static void open_file(struct followed_file *file)
{
    g_autoptr(GError) error = NULL;
    int fd = -1;

    if (!S_ISREG(file->probed.st_mode))
        fail(&error, S_ISLNK(file->probed.st_mode) ? "it is a link" : "it is not a regular file");
    else
        fd = file->process ? open_for_process(file, &error) : open_for_user(file, &error);
    if (fd < 0) {
        followed_file_complain(file, "is not read", error->message);
        return;
    }
    close_fd(&file->fd);
    file->fd = fd;
    file->replaced = true;
    note_length(file);
    /* It may have been replaced since the probe, and the inode's number is ours only while we hold it. */
    file->probed = file->marked;
    file->offset = is_stale(file) ? file->marked.st_size : 0;
    remember_tail(file, file->offset);
}

static int probe(const struct followed_file *file, struct stat *status)
{
    const struct process *process = file->process;
    g_autofree char *shared =
        process_main_has_ended(process) ? procfs_shared(process->directory, file->probe_path) : NULL;

    return fstatat(process->directory, shared ?: file->probe_path, status, AT_SYMLINK_NOFOLLOW);
}

bool followed_file_find(struct followed_file *file)
{
    struct stat now, before = file->probed;
    int failed = file->process ? probe(file, &now) : stat(file->path, &now);

    if (failed)
        return file->fd >= 0;
    file->probed = now;
    if (now.st_ino != before.st_ino || now.st_dev != before.st_dev ||
        (file->fd < 0 &&
         (now.st_uid != before.st_uid || now.st_mode != before.st_mode || now.st_nlink != before.st_nlink)))
        open_file(file);
    return file->fd >= 0;
}

static void read_chunks(struct followed_file *file)
{
    g_autofree uint8_t *chunk = g_malloc(MIN(file->marked.st_size - file->offset, FOLLOWED_CHUNK));

    while (file->offset < file->marked.st_size && file->consumed < FOLLOWED_LIMIT) {
        ssize_t size =
            pread(file->fd, chunk, MIN(file->marked.st_size - file->offset, FOLLOWED_CHUNK), file->offset);
        size_t used = size > 0 ? file->reader.consume(file->reader.context, chunk, size) : 0;

        if (!used)
            return;
        file->offset += used;
        file->consumed += MIN(used, (size_t)size);
    }
    if (file->offset < file->marked.st_size)
        followed_file_complain(file, "is read only in part", "it is over 1 GiB");
}

void followed_file_read(struct followed_file *file)
{
    if (!file->read_due)
        return;
    file->read_due = false;
    if (!file->replaced && !file->read_while_fresh && file->marked.st_size == file->read.st_size &&
        time_written(&file->marked) == time_written(&file->read))
        return;
    file->read_while_fresh = llabs(clock_read(CLOCK_REALTIME) - time_written(&file->marked)) < CLOCK_SLACK;

    bool rewritten = tail_has_changed(file);
    if (rewritten)
        file->offset = 0;
    if (rewritten || file->replaced) {
        file->consumed = 0;
        file->reader.restart(file->reader.context);
    }
    file->replaced = false;
    file->read = file->marked;
    if (rewritten || file->tail_end != file->marked.st_size)
        remember_tail(file, file->marked.st_size);
    if (file->offset < file->marked.st_size)
        read_chunks(file);
}

/* What is appended later does not disturb the part before the mark, but a file may also be written anew. */
void followed_file_mark(struct followed_file *file)
{
    note_length(file);
    if (file->read_due && !file->marked.st_nlink)
        followed_file_find(file);
    if (file->marked.st_size <= SMALL_FILE)
        followed_file_read(file);
}
