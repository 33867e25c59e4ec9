#include "target/children.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/procfs.h"

/* "PID PID ", a page at a time. */
static void read_list(int fd, GArray *pids)
{
    char block[4096];
    ssize_t size;
    int pid = 0;

    for (off_t offset = 0; (size = pread(fd, block, sizeof block, offset)) > 0; offset += size)
        for (ssize_t i = 0; i < size; i++) {
            if (block[i] == ' ')
                g_array_append_val(pids, pid);
            pid = block[i] == ' ' ? 0 : 10 * pid + block[i] - '0';
        }
}

void children_since(struct tasks *tasks, int64_t time, bool audit, GArray *pids)
{
    bool any_ran = audit || tasks->relisted_at >= time;

    for (guint i = tasks->all->len; i-- > 0;) {
        struct task *task = tasks->all->pdata[i];

        any_ran |= task->last_ran >= time;
        if (i ? task->last_ran < time : !any_ran)
            continue;
        if (task->children < 0)
            task->children = task_open_file(tasks->process, task->tid, "children");
        read_list(task->children, pids);
        if (task->children >= tasks->descriptor_limit || task->last_ran < 0)
            close_fd(&task->children);
    }
}

bool children_of(int pid, GArray *children)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    CLEANUP(close_fd) int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const struct process process = {.pid = pid, .directory = directory};
    g_autoptr(GArray) tids = process_list_threads(&process);

    for (guint i = 0; i < tids->len; i++) {
        CLEANUP(close_fd) int list = task_open_file(&process, g_array_index(tids, int, i), "children");

        read_list(list, children);
    }
    return !process_has_ended(&process);
}

void children_complete_tree(GArray *pids)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    guint kept = 0;

    g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);

        if (g_hash_table_add(seen, GINT_TO_POINTER(pid)) && children_of(pid, pids))
            g_array_index(pids, int, kept++) = pid;
    }
    g_array_set_size(pids, kept);
}

bool child_may_be_python(int python_parent, int child)
{
    g_autofree char *name = procfs_name(child), *parents = procfs_name(python_parent);

    return name && (g_str_has_prefix(name, "python") || !g_strcmp0(name, parents));
}

/* Two main threads that have ended have no memory, which compares as the same. */
bool child_check_own_memory(const struct process *child, GError **error)
{
    long parent = process_status_number(child, child->pid, "PPid");

    return syscall(SYS_kcmp, parent, process_live_thread(child), KCMP_VM, 0, 0) != 0 ||
           fail_as(error, ERROR_GONE, "process %d has yet to exec", child->pid);
}
