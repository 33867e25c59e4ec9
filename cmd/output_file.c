#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/cleanup.h"

bool output_file_failed(const char *path, int cause, GError **error)
{
    const char *remedy = "Choose another file with -o";

    if (cause == ENOSPC || cause == EDQUOT)
        remedy = "Free some space, or choose another disk with -o";
    else if (cause == ENOENT)
        remedy = "Create the directory, or choose another with -o";
    else if (cause == EPIPE)
        remedy = "Its reader has gone";
    else if (cause == ECANCELED)
        remedy = "Its reader had stalled, and has only a part";
    return fail(error, "cannot write %s: %s. %s", g_str_equal(path, "-") ? "standard output" : path,
                g_strerror(cause), remedy);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout is an ordinary file when the shell redirects to one, and is still not ours to replace. */
static int standard_stream(const struct stat *file)
{
    struct stat status;

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && is_same_file(&status, file))
            return fd;
    return -1;
}

static bool borrow(int fd, const char *path, int *stream, GError **error)
{
    *stream = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return *stream >= 0 || output_file_failed(path, errno, error);
}

bool output_file_probe(const char *path, int *stream, GError **error)
{
    struct stat status;

    *stream = -1;
    if (g_str_equal(path, "-"))
        return borrow(STDOUT_FILENO, path, stream, error);
    if (stat(path, &status) == 0) {
        if (standard_stream(&status) >= 0)
            return borrow(standard_stream(&status), path, stream, error);
        if (!S_ISREG(status.st_mode)) {
            *stream = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
            return *stream >= 0 || output_file_failed(path, errno, error);
        }
    }

    CLEANUP(draft_end) struct draft draft = NO_DRAFT;
    return draft_begin(&draft, path, error);
}

/* Opening the old file has the kernel decide whether we may write it, and may follow the links to it. */
static bool find_old_file(const char *path, char **real_path, struct stat *old, GError **error)
{
    CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

    if (fd < 0 && errno == ENOENT && *path && !g_str_has_suffix(path, "/")) {
        *real_path = g_strdup(path);
        return true;
    }
    if (fd < 0 || fstat(fd, old) != 0)
        return output_file_failed(path, errno, error);
    if (!S_ISREG(old->st_mode))
        return fail(error, "cannot write %s: it is not an ordinary file. Choose another with -o", path);
    /* Behind /proc/PID/root, the name that the kernel gives is another file's, or none's. */
    g_autofree char *resolved = g_file_read_link(link, NULL);
    struct stat named;

    *real_path =
        g_strdup(resolved && stat(resolved, &named) == 0 && is_same_file(&named, old) ? resolved : path);
    return true;
}

/* If it cannot keep its group, it must not be opened to ours. */
static void take_permissions(const struct draft *draft, const struct stat *old)
{
    bool same_group =
        fchown(draft->fd, old->st_uid, old->st_gid) == 0 || fchown(draft->fd, -1, old->st_gid) == 0;

    fchmod(draft->fd, old->st_mode & (same_group ? 0777 : 0707));
}

bool draft_begin(struct draft *draft, const char *path, GError **error)
{
    struct stat old = {0};

    if (!find_old_file(path, &draft->path, &old, error))
        return false;

    g_autofree char *directory = g_path_get_dirname(draft->path);
    g_autofree char *hidden = g_build_filename(directory, ".pyframetop-XXXXXX", NULL);

    draft->fd = g_mkstemp_full(hidden, O_RDWR | O_CLOEXEC, old.st_mode ? 0600 : 0666);
    if (draft->fd < 0)
        return output_file_failed(path, errno, error);
    draft->hidden = g_steal_pointer(&hidden);
    if (old.st_mode)
        take_permissions(draft, &old);
    return true;
}

bool draft_publish(struct draft *draft, GError **error)
{
    g_autofree char *hidden = g_steal_pointer(&draft->hidden);

    if (hidden && rename(hidden, draft->path) != 0)
        return fail(error, "cannot replace %s: %s. The output is in %s", draft->path, g_strerror(errno),
                    hidden);
    return true;
}

bool draft_restore(const struct draft *draft, GError **error)
{
    CLEANUP(draft_end) struct draft copy = NO_DRAFT;
    struct stat status;

    if (draft->fd < 0 || fstat(draft->fd, &status) != 0 || status.st_nlink || access(draft->path, F_OK) == 0)
        return true;

    g_autofree char *directory = g_path_get_dirname(draft->path);
    g_mkdir_with_parents(directory, 0777);
    if (!draft_begin(&copy, draft->path, error))
        return false;
    take_permissions(&copy, &status);
    for (off_t done = 0; done < status.st_size;)
        if (sendfile(copy.fd, draft->fd, &done, status.st_size - done) <= 0)
            return output_file_failed(draft->path, errno, error);
    return draft_publish(&copy, error);
}

void draft_end(struct draft *draft)
{
    if (draft->hidden)
        unlink(draft->hidden);
    close_fd(&draft->fd);
    g_clear_pointer(&draft->hidden, g_free);
    g_clear_pointer(&draft->path, g_free);
}

int output_file_nameless(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "pyframetop-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

    if (fd >= 0)
        unlink(path);
    else
        fd = memfd_create("pyframetop", MFD_CLOEXEC);
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}
