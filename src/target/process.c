#include "target/process.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/confined.h"
#include "base/procfs.h"
#include "base/text.h"
#include "target/core.h"
#include "target/maps.h"
#include "target/memory.h"
#include "target/permission.h"

char *process_read_file(const struct process *process, const char *name)
{
    CLEANUP(close_fd) int fd = openat(process->directory, name, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) text = g_string_new(NULL);
    char block[16384];
    ssize_t size;

    while ((size = read(fd, block, sizeof block)) > 0)
        g_string_append_len(text, block, size);
    return size < 0 ? NULL : g_string_free(g_steal_pointer(&text), FALSE);
}

char *process_read_shared(const struct process *process, const char *name)
{
    g_autofree char *shared = procfs_shared(process->directory, name);

    return process_read_file(process, shared);
}

/* The process chooses its name, but the kernel escapes newlines in it. */
char *process_status_value(const struct process *process, int tid, const char *key)
{
    g_autofree char *name = g_strdup_printf("task/%d/status", tid);
    g_autofree char *status = process_read_file(process, name);
    g_autofree char *label = g_strdup_printf("\n%s:\t", key);
    const char *value = status ? strstr(status, label) : NULL;

    if (!value)
        return NULL;
    value += strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}

long process_status_number(const struct process *process, int tid, const char *key)
{
    g_autofree char *value = process_status_value(process, tid, key);

    if (!value)
        return -1;

    const char *last = strrchr(value, '\t');
    return strtol(last ? last : value, NULL, 10);
}

static bool main_is_dead(const struct process *process)
{
    g_autofree char *state = process_status_value(process, process->pid, "State");

    return !state || strchr("ZX", *state);
}

/* Another thread's exec kills the main one, and is alone once it has taken its place. Hence the second look.
 */
bool process_has_ended(const struct process *process)
{
    return !process->core && main_is_dead(process) &&
           process_status_number(process, process->pid, "Threads") <= 1 && main_is_dead(process);
}

bool process_id_is_reused(const struct process *process)
{
    return faccessat(process->directory, "stat", F_OK, 0) != 0 &&
           (kill(process->pid, 0) == 0 || errno == EPERM);
}

uint64_t process_auxiliary_value(const struct process *process, uint64_t type)
{
    if (process->core)
        return core_auxiliary_value(process->core, type);

    g_autofree char *name = procfs_shared(process->directory, "auxv");
    CLEANUP(close_fd) int fd = openat(process->directory, name, O_RDONLY | O_CLOEXEC);
    Elf64_auxv_t entries[64];
    ssize_t count = read(fd, entries, sizeof entries) / (ssize_t)sizeof *entries;

    for (ssize_t i = 0; i < count; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

struct birthmark process_birthmark(const struct process *process)
{
    uint64_t address = process_auxiliary_value(process, AT_RANDOM);

    return (struct birthmark){address, memory_read_word(process, address)};
}

char *process_directory(const struct process *process)
{
    g_autofree char *root = procfs_read_link(process->directory, "root");
    g_autofree char *path = procfs_read_link(process->directory, "cwd");

    return g_strdup(path && *path == '/' ? procfs_path_inside(root, path) : "/");
}

struct confined *process_files(const struct process *process, GError **error)
{
    return process->core ? core_files(process->core, error) : confined_to_process(process->pid, error);
}

int64_t process_age(const struct process *process)
{
    if (process->core)
        return clock_read(CLOCK_REALTIME) - CLAMP(process->core->written + 1, 0, G_MAXUINT32) * NS_PER_S;

    g_autofree char *stat = process_read_file(process, "stat");
    return procfs_age(stat);
}

GArray *process_list_threads(const struct process *process)
{
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(int));
    DIR *tasks = fdopendir(openat(process->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    for (guint i = 0; process->core && i < process->core->threads->len; i++)
        g_array_append_val(tids, g_array_index(process->core->threads, struct core_thread, i).tid);
    if (!tasks)
        return tids;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        int tid = (int)strtol(entry->d_name, NULL, 10);

        if (tid > 0 && !(tid == process->pid && process_main_has_ended(process)))
            g_array_append_val(tids, tid);
    }
    closedir(tasks);
    return tids;
}

char *process_name(const struct process *process)
{
    g_autofree char *name =
        process->core ? g_strdup(process->core->name) : process_read_file(process, "comm");

    return text_printable(name ? g_strchomp(name) : "?");
}

static bool identify(struct process *process, GError **error)
{
    int pid = process->pid;
    long group = process_status_number(process, pid, "Tgid");
    g_autofree char *pids = process_status_value(process, pid, "NSpid");
    long inner_pid = process_status_number(process, pid, "NSpid");

    if (group > 0 && group != pid)
        return fail(error, "%d is a thread of process %ld. Use -p %ld", pid, group, group);
    if (process_has_ended(process) || clock_getcpuclockid(pid, &process->cpu_clock) != 0)
        return fail_as(error, ERROR_GONE, "process %d has already ended", pid);
    process->inner_pid = inner_pid > 0 ? (int)inner_pid : pid;
    process->in_pid_namespace = pids && strchr(pids, '\t');
    return permission_check(process, error);
}

/* In a PID namespace that has kept the /proc of another, the same number means two processes. */
static bool check_proc(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);

    return (self && strtol(self, NULL, 10) == getpid()) ||
           fail(error, "/proc is not mounted, or is that of another PID namespace. Mount it: "
                       "'mount -t proc proc /proc', or unshare's --mount-proc");
}

struct process *process_open(int pid, GError **error)
{
    if (!check_proc(error))
        return NULL;

    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    g_autoptr(Process) process = g_new0(struct process, 1);

    process->pid = pid;
    process->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process->directory >= 0)
        return identify(process, error) ? g_steal_pointer(&process) : NULL;

    int cause = errno;
    if (cause != ENOENT)
        fail(error, "cannot open %s: %s", path, g_strerror(cause));
    else if (kill(pid, 0) != 0 && errno == ESRCH)
        fail_as(error, ERROR_GONE, "there is no process %d. 'pgrep -a python' lists Python processes", pid);
    else
        fail(error, "process %d is hidden from this user in /proc. Run pyframetop with sudo", pid);
    return NULL;
}

struct process *process_open_core(const struct core_source *source, GError **error)
{
    struct core *core = core_open(source, error);

    if (!core)
        return NULL;

    struct process process = {core->pid, core->pid, .directory = -1, .cpu_clock = CLOCK_MONOTONIC,
                              .core = core};
    return g_memdup2(&process, sizeof process);
}

void process_close(struct process *process)
{
    g_clear_pointer(&process->last_maps, maps_free);
    g_clear_pointer(&process->core, core_free);
    close_fd(&process->directory);
    g_free(process);
}
