#include "base/confined.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/procfs.h"
#include "base/scheduling.h"
#include "base/text.h"

enum {
    MAX_GROUPS = 1024,
    RESOLVE_ATTEMPTS = 8, /* a rename anywhere during a look-up through ".." gives EAGAIN */
};

struct confined {
    int process; /* its directory in /proc, which never comes to mean another process; or -1 */
    int root;
    char *cwd; /* from that root */
    unsigned uid, gid;
    unsigned seen_uid; /* the process's own, also while it counts as nobody */
    GArray *groups;    /* NULL if it has our own rights */
    guint64 capabilities;
    bool privileged;
};

static bool follow_root(struct confined *confined)
{
    g_autofree char *root_path = procfs_read_link(confined->process, "root");
    g_autofree char *cwd = procfs_read_link(confined->process, "cwd");
    g_autofree char *name = procfs_shared(confined->process, "root");
    int root = root_path && cwd ? openat(confined->process, name, O_PATH | O_CLOEXEC) : -1;

    if (root < 0)
        return false;
    close_fd(&confined->root);
    confined->root = root;
    g_free(confined->cwd);
    confined->cwd = g_strdup(g_str_has_prefix(cwd, root_path) ? cwd + strlen(root_path) : "");
    return true;
}

/* The numbers on one line of /proc/PID/status. The kernel escapes a newline in the process's name. */
static GArray *status_numbers(const char *status, const char *key)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    const char *line = strstr(status, key);

    for (char *at = line ? (char *)line + strlen(key) : ""; g_ascii_isdigit(at[strspn(at, " \t")]);) {
        unsigned number = strtoul(at, &at, 10);

        g_array_append_val(numbers, number);
    }
    return numbers;
}

static guint64 status_mask(const char *status, const char *key)
{
    const char *line = strstr(status, key);

    return line ? g_ascii_strtoull(line + strlen(key), NULL, 16) : 0;
}

static bool shares_our_users(const struct confined *confined)
{
    g_autofree char *theirs = procfs_read_link(confined->process, "ns/user");
    g_autofree char *ours = g_file_read_link("/proc/self/ns/user", NULL);

    return g_strcmp0(theirs, ours) == 0;
}

static void make_nobody(struct confined *confined)
{
    confined->uid = confined->gid = CONFINED_NOBODY;
    confined->capabilities = 0;
    g_array_set_size(confined->groups, 0);
}

/* A process can name a file and then run a set-user-ID program. It can also forge the vector that tells of
 * this, so that only ever takes rights away. In the middle of an exec the vector is empty. */
static void drop_gained_rights(struct confined *confined, unsigned real_gid)
{
    g_autofree char *name = procfs_shared(confined->process, "auxv");
    CLEANUP(close_fd) int fd = openat(confined->process, name, O_RDONLY | O_CLOEXEC);
    Elf64_auxv_t entries[64];
    ssize_t count = read(fd, entries, sizeof entries) / (ssize_t)sizeof *entries;
    uint64_t values[AT_SECURE + 1] = {[AT_UID] = CONFINED_NOBODY, [AT_SECURE] = true};

    for (ssize_t i = 0; i < count; i++)
        if (entries[i].a_type <= AT_SECURE)
            values[entries[i].a_type] = entries[i].a_un.a_val;
    if (!values[AT_SECURE] || values[AT_UID] == 0)
        return;
    confined->gid = real_gid;
    confined->capabilities = 0;
    if (confined->uid != values[AT_UID])
        make_nobody(confined);
}

static bool follow_user(struct confined *confined)
{
    g_autofree char *name = procfs_shared(confined->process, "status");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", confined->process, name);
    g_autofree char *status = NULL;

    if (!g_file_get_contents(path, &status, NULL, NULL))
        return false;

    /* Real, effective, saved, and the one for files. */
    g_autoptr(GArray) uids = status_numbers(status, "\nUid:");
    g_autoptr(GArray) gids = status_numbers(status, "\nGid:");
    if (uids->len != 4 || gids->len != 4)
        return false;
    if (confined->groups && !confined->privileged && confined->seen_uid != g_array_index(uids, unsigned, 3))
        return true; /* as through sudo: what it named before must not be opened as that user */
    confined->uid = confined->seen_uid = g_array_index(uids, unsigned, 3);
    confined->gid = g_array_index(gids, unsigned, 3);
    g_clear_pointer(&confined->groups, g_array_unref);
    confined->groups = status_numbers(status, "\nGroups:");
    /* Capabilities in another user namespace are not ours to lend. */
    confined->capabilities = shares_our_users(confined) ? status_mask(status, "\nCapEff:") : 0;
    confined->privileged = confined->capabilities || (confined->uid == 0 && geteuid() == 0);
    drop_gained_rights(confined, g_array_index(gids, unsigned, 0));
    return true;
}

static void follow_process(struct confined *confined)
{
    bool has_root = follow_root(confined), has_user = follow_user(confined);

    if (!(has_root && has_user) && confined->privileged)
        make_nobody(confined);
}

struct confined *confined_to_process(int pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    g_autoptr(Confined) confined = g_new0(struct confined, 1);

    confined->root = -1;
    confined->process = open(path, O_PATH | O_CLOEXEC);
    if (confined->process >= 0 && follow_root(confined) && follow_user(confined))
        return g_steal_pointer(&confined);
    if (errno == ENOENT || errno == ESRCH)
        fail_as(error, ERROR_GONE, "process %d has ended", pid);
    else
        fail(error, "cannot reach the files of process %d: %s; run as its user or as root", pid,
             g_strerror(errno));
    return NULL;
}

struct confined *confined_to_directory(const char *directory, GError **error)
{
    int root = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root < 0) {
        fail(error, "cannot open the directory %s: %s", directory, g_strerror(errno));
        return NULL;
    }
    struct confined confined = {.process = -1, .root = root, .cwd = g_strdup(""), .uid = geteuid()};
    return g_memdup2(&confined, sizeof confined);
}

struct confined *confined_to_user(unsigned uid, GError **error)
{
    struct confined *confined = confined_to_directory("/", error);
    struct passwd entry, *user = NULL;
    gid_t groups[MAX_GROUPS];
    int count = MAX_GROUPS;
    char strings[4096];

    if (!confined || geteuid() != 0 || uid == 0)
        return confined;
    confined->groups = g_array_new(FALSE, FALSE, sizeof(unsigned));
    make_nobody(confined);
    confined->uid = uid;
    if (uid != CONFINED_NOBODY)
        getpwuid_r(uid, &entry, strings, sizeof strings, &user);
    if (user && getgrouplist(user->pw_name, user->pw_gid, groups, &count) > 0) {
        confined->gid = user->pw_gid;
        g_array_append_vals(confined->groups, groups, count);
    }
    return confined;
}

void confined_free(struct confined *confined)
{
    close_fd(&confined->process);
    close_fd(&confined->root);
    g_clear_pointer(&confined->groups, g_array_unref);
    g_free(confined->cwd);
    g_free(confined);
}

unsigned confined_uid(const struct confined *confined)
{
    return confined->uid;
}

/* For this thread alone: glibc's setgroups would change them all. Without the right to change users we can
 * still act for a process of our own user. */
static bool become_user(const struct confined *confined)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    bool has_groups = syscall(SYS_setgroups, confined->groups->len, confined->groups->data) == 0;

    setfsgid(confined->gid);
    setfsuid(confined->uid);
    has_groups = has_groups && (unsigned)setfsgid(-1) == confined->gid;
    if ((unsigned)setfsuid(-1) != confined->uid || (!has_groups && confined->uid != geteuid()))
        return false;
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    sets[0].effective &= confined->capabilities;
    sets[1].effective &= confined->capabilities >> 32;
    return syscall(SYS_capset, &header, sets) == 0;
}

struct request {
    const struct confined *confined;
    const char *path;
    enum confined_links links;
    int fd;
    int number;          /* errno */
    const char *refusal; /* or a reason of our own */
};

static int locate(const struct request *request)
{
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC | (request->links == CONFINED_NO_FINAL_LINK ? O_NOFOLLOW : 0),
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    int place, attempts = RESOLVE_ATTEMPTS;

    do
        place = syscall(SYS_openat2, request->confined->root, request->path, &how, sizeof how);
    while (place < 0 && errno == EAGAIN && --attempts);
    return place;
}

/* What /proc shows depends on who reads it, whatever the user. */
static const char *refusal_of(int place)
{
    struct statfs filesystem;
    struct stat status;

    if (fstat(place, &status) != 0 || fstatfs(place, &filesystem) != 0)
        return g_strerror(errno);
    if (S_ISLNK(status.st_mode))
        return "it is a symbolic link";
    return S_ISREG(status.st_mode) && filesystem.f_type != PROC_SUPER_MAGIC ? NULL
                                                                            : "it is not a regular file";
}

/* The body of a thread that ends with the rights it took on, so that none have to be given back. */
static void *serve(void *data)
{
    struct request *request = data;

    if (request->confined->groups && !become_user(request->confined)) {
        request->refusal = "acting as the process's user takes root, or CAP_SETUID and CAP_SETGID";
        return NULL;
    }

    CLEANUP(close_fd) int place = locate(request);
    if (place < 0) {
        request->number = errno;
        request->refusal = errno == ENOSYS ? "openat2 is missing: it takes Linux 5.6" : NULL;
    } else if (!(request->refusal = refusal_of(place))) {
        g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", place);

        request->fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a lease must not hold us */
        request->number = errno;
    }
    return NULL;
}

int confined_open(struct confined *confined, const char *path, enum confined_links links, GError **error)
{
    if (confined->process >= 0)
        follow_process(confined);

    g_autofree char *full = g_build_filename("/", *path == '/' ? "" : confined->cwd, path, NULL);
    struct request request = {confined, full, links, .fd = -1};
    int dumpable = prctl(PR_GET_DUMPABLE); /* the whole process loses it when a thread changes user */
    GThread *thread = scheduling_start_here("confined", serve, &request, error);

    if (!thread)
        return -1;
    g_thread_join(thread);
    prctl(PR_SET_DUMPABLE, dumpable);
    if (request.fd < 0) {
        g_autofree char *shown = text_printable(path);

        fail_as(error, request.number == ENOENT ? ERROR_NOT_READY : ERROR_FAILED, "cannot open %s: %s", shown,
                request.refusal ? request.refusal : g_strerror(request.number));
    }
    return request.fd;
}
