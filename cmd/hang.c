#include "hang.h"

#include <glob.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "dump.h"

#define GRACE (2 * NS_PER_S)
#define POLL_INTERVAL (10 * NS_PER_MS)

static char *read_proc_file(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* A process whose first thread has ended shows as a zombie, though its other threads run on. */
static bool is_alive(int pid)
{
    g_autofree char *status = read_proc_file(pid, "status");

    return status && !(strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));
}

static void add_children(GQueue *family, GHashTable *known, int parent)
{
    g_autofree char *pattern = g_strdup_printf("/proc/%d/task/*/children", parent);
    glob_t files = {0};

    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        g_autofree char *list = NULL;
        long child;

        g_file_get_contents(files.gl_pathv[i], &list, NULL, NULL);
        for (char *at = list; at && (child = strtol(at, &at, 10)) > 0;)
            if (g_hash_table_add(known, GINT_TO_POINTER(child)))
                g_queue_push_tail(family, GINT_TO_POINTER(child));
    }
    globfree(&files);
}

/* Adds the descendants of those in `family`, and drops those that have ended. */
static void update_family(GQueue *family)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

    for (GList *member = family->head; member; member = member->next)
        g_hash_table_add(known, member->data);
    for (GList *member = family->head, *next; member; member = next) {
        add_children(family, known, GPOINTER_TO_INT(member->data));
        next = member->next;
        if (!is_alive(GPOINTER_TO_INT(member->data)))
            g_queue_delete_link(family, member);
    }
}

static GQueue *family_of(int command)
{
    GQueue *family = g_queue_new();

    g_queue_push_tail(family, GINT_TO_POINTER(command));
    update_family(family);
    return family;
}

void hang_print_stacks(int command, const struct target_options *target)
{
    g_autoptr(GQueue) family = family_of(command);

    fprintf(stderr, "pyframetop: the command has not ended within --hang-timeout (%g s). Its stacks follow\n",
            (double)target->hang_timeout / NS_PER_S);
    for (GList *member = family->head; member; member = member->next) {
        int pid = GPOINTER_TO_INT(member->data);
        g_autoptr(GError) error = NULL;

        fputc('\n', stderr);
        if (dump_stacks(pid, pid == command, &target->sampling, stderr, &error))
            continue;

        g_autofree char *comm = read_proc_file(pid, "comm");
        g_autofree char *name = text_printable(comm ? g_strchomp(comm) : "ended");
        fprintf(stderr, "Process %d (%s) has no stacks to show: %s\n", pid, name, error->message);
    }
}

static void signal_all(const GQueue *family, int signal)
{
    for (GList *member = family->head; member; member = member->next)
        kill(GPOINTER_TO_INT(member->data), signal);
}

static void wait_for_all(GQueue *family, int signal)
{
    for (int64_t deadline = clock_now() + GRACE; family->length && clock_now() < deadline;) {
        signal_all(family, signal);
        g_usleep(POLL_INTERVAL / NS_PER_US);
        update_family(family);
    }
}

void hang_end_processes(int command)
{
    g_autoptr(GQueue) family = family_of(command);

    signal_all(family, SIGTERM);
    signal_all(family, SIGCONT);
    wait_for_all(family, 0);
    wait_for_all(family, SIGKILL);
}
