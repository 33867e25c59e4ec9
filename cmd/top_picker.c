#include "top_picker.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "base/text.h"
#include "cpython/runtime.h"
#include "top/picker.h"
#include "top_terminal.h"

#define REFRESH (2 * NS_PER_S)

enum {
    MAX_COMMAND = 1000 /* bytes */
};

/* A program is known by its last part, and an interpreter that runs one goes without saying. */
char *picker_describe(int pid)
{
    gsize size = 0;
    g_autofree char *words = procfs_read(pid, "cmdline", &size);
    g_autoptr(GString) line = g_string_new(NULL);
    bool is_program = true;

    for (const char *word = words, *next; word && word < words + size; word = next) {
        next = word + strlen(word) + 1;
        if (is_program && *word == '/' && !strchr(word, ' '))
            word = strrchr(word, '/') + 1;
        is_program = !line->len && g_str_has_prefix(word, "python") && next < words + size && *next != '-';
        if (!is_program)
            g_string_append_printf(line, "%s ", word);
    }
    return text_printable(g_strchomp(g_string_truncate(line, MAX_COMMAND)->str));
}

static char *owner_of(const struct process *process)
{
    long uid = process_status_number(process, process->pid, "Uid");
    const struct passwd *user = getpwuid(uid);

    return user ? text_printable(user->pw_name) : g_strdup_printf("%ld", uid);
}

/* Since the last look, `elapsed` ago; or over its life. */
static double cpu_share(const struct candidate *candidate, const GArray *before, int64_t elapsed, int64_t age)
{
    for (guint i = 0; before && i < before->len; i++)
        if (g_array_index(before, struct candidate, i).pid == candidate->pid)
            return (double)MAX(candidate->cpu_time - g_array_index(before, struct candidate, i).cpu_time, 0) /
                   (double)elapsed;
    return (double)candidate->cpu_time / (double)MAX(age, 10 * NS_PER_MS);
}

/* Of a process that we may not read. */
static bool mentions_python(int pid)
{
    g_autofree char *maps = procfs_read(pid, "maps", NULL);
    g_autofree char *text = maps ? g_steal_pointer(&maps) : procfs_read(pid, "cmdline", NULL);

    return text && strstr(text, "python");
}

static void consider(struct picker *picker, struct known_files *known, GArray *found, int pid,
                     int64_t elapsed)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Process) process = process_open(pid, &error);
    if (!process) {
        picker->forbidden += !error_is(error, ERROR_GONE) && mentions_python(pid);
        return;
    }

    g_autoptr(Runtime) runtime = runtime_find(process, known, NULL);
    if (!runtime)
        return;

    struct candidate candidate = {
        .pid = pid,
        .parent = (int)process_status_number(process, pid, "PPid"),
        .threads = (int)process_status_number(process, pid, "Threads"),
        .cpu_time = MAX(clock_read(process->cpu_clock), 0),
        .user = owner_of(process),
        .python = text_printable(runtime->version),
        .command = picker_describe(process_live_thread(process)),
    };
    candidate.cpu_share = cpu_share(&candidate, picker->candidates, elapsed, process_age(process));
    g_array_append_val(found, candidate);
}

static void look(struct picker *picker, struct known_files *known, int64_t elapsed)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    GArray *found = picker_new_candidates();
    guint64 pid;

    picker->forbidden = 0;
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT, &pid, NULL) && (int)pid != getpid())
            consider(picker, known, found, (int)pid, elapsed);
    picker_set_candidates(picker, found);
}

void picker_list(void)
{
    g_autoptr(KnownFiles) known = known_files_new();
    struct picker picker = {0};

    look(&picker, known, 0);
    picker_print(&picker, stdout);
    fflush(stdout);
    g_array_unref(picker.candidates);
}

bool picker_choose(int *pid, GError **error)
{
    g_autoptr(KnownFiles) known = known_files_new();
    struct picker picker = {0};
    int64_t looked = 0;

    if (!terminal_open(error))
        return false;
    for (int key = 0; !*pid && key != TERMINAL_QUIT && key != 'q' && key != PRESS_ESCAPE;) {
        int64_t now = clock_now();

        if (!picker.candidates || now - looked >= REFRESH) {
            look(&picker, known, now - looked);
            looked = now;
        }
        picker_draw(&picker, terminal_canvas());
        key = terminal_wait((int)((looked + REFRESH - now) / NS_PER_MS) + 1);
        if (!list_press(&picker.list, key) && key == PRESS_ENTER)
            *pid = picker.chosen;
    }
    terminal_close();
    g_array_unref(picker.candidates);
    return true;
}
