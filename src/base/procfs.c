#include "base/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"

char *procfs_read(int pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *content = NULL;

    g_file_get_contents(path, &content, size, NULL);
    return content;
}

char *procfs_name(int pid)
{
    char *name = procfs_read(pid, "comm", NULL);

    return name ? g_strchomp(name) : NULL;
}

static bool has_memory(int directory, const char *thread)
{
    g_autofree char *link = g_strconcat(thread, "/exe", NULL);
    char first;

    return readlinkat(directory, link, &first, 1) > 0;
}

int procfs_stand_in(int directory)
{
    if (has_memory(directory, "."))
        return 0;

    DIR *tasks = fdopendir(openat(directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int tid = 0;

    if (!tasks)
        return 0;
    for (const struct dirent *entry; !tid && (entry = readdir(tasks));)
        if (g_ascii_isdigit(*entry->d_name) && has_memory(dirfd(tasks), entry->d_name))
            tid = (int)strtol(entry->d_name, NULL, 10);
    closedir(tasks);
    return tid;
}

/* /proc/TID is not listed, but is there, and has entries that task/TID lacks. */
char *procfs_shared(int directory, const char *name)
{
    int tid = procfs_stand_in(directory);

    return tid ? g_strdup_printf("../%d/%s", tid, name) : g_strdup(name);
}

char *procfs_read_link(int directory, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(directory, name, target, sizeof target);

    if (length < 0) {
        g_autofree char *shared = procfs_shared(directory, name);

        length = readlinkat(directory, shared, target, sizeof target);
    }
    return length < 0 ? NULL : g_strndup(target, length);
}

const char *procfs_path_inside(const char *root, const char *path)
{
    if (!root || g_str_equal(root, "/") || !g_str_has_prefix(path, root))
        return path;

    const char *rest = path + strlen(root);
    return *rest == '/' ? rest : *rest ? path : "/";
}

int64_t procfs_age(const char *stat)
{
    enum {
        START_TIME = 20
    }; /* counting from the field of its name, which may hold spaces */
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 0);

    if (g_strv_length(fields) <= START_TIME)
        return INT64_MAX;
    return clock_read(CLOCK_BOOTTIME) -
           strtoll(fields[START_TIME], NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}
