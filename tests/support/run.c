#include "support/run.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TEST_TIMEOUT_S = 180,
    DISK_PATIENCE_MS = 2000,
    WELL_UNDER_WAY_NS = 6000000, /* longer than a thread may keep the GIL from another */
};

static GPtrArray *kept, *children;
static char *scratch_directory;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

static void clean_up(void)
{
    for (guint i = 0; i < children->len; i++) {
        const struct child *child = children->pdata[i];

        if (child->out) {
            kill(child->pid, SIGKILL);
            waitpid(child->pid, NULL, 0);
        }
        /* A later process may get its id. */
        unlink(format("/tmp/perf-%d.map", child->pid));
        unlink(format("/tmp/jit-%d.dump", child->pid));
    }
    if (scratch_directory)
        nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void *keep(void *memory)
{
    if (!kept) {
        kept = g_ptr_array_new();
        children = g_ptr_array_new();
        atexit(clean_up);
        alarm(TEST_TIMEOUT_S);
    }
    g_ptr_array_add(kept, memory);
    return memory;
}

const char *scratch(const char *name)
{
    if (!scratch_directory)
        scratch_directory = keep(g_dir_make_tmp("pyframetop-test-XXXXXX", NULL));
    return keep(g_build_filename(scratch_directory, name, NULL));
}

const char *read_file(const char *path)
{
    char *content = NULL;

    cr_assert(g_file_get_contents(path, &content, NULL, NULL), "cannot read %s", path);
    return keep(content);
}

void write_file(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");

    cr_assert(file && fputs(content, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

const char *const *joined(const char *const *first, const char *const *second)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();

    g_strv_builder_addv(command, (const char **)first);
    g_strv_builder_addv(command, (const char **)second);
    return keep(g_strv_builder_end(command));
}

/* Whatever started the tests may have left signals ignored. */
static void prepare_child(void *in_own_group)
{
    if (in_own_group)
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
}

static struct child *spawn(const char *const *argv, bool in_own_group)
{
    struct child *child = keep(g_new0(struct child, 1));
    g_autoptr(GError) error = NULL;
    int in, out;

    child->err_path = scratch(format("stderr-%u", children->len));
    int err = open(child->err_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
        GINT_TO_POINTER(in_own_group), -1, -1, err, NULL, NULL, 0, &child->pid, &in, &out, NULL, &error);
    close(err);
    cr_assert(started, "%s", started ? "" : error->message);
    child->pid_text = format("%d", child->pid);
    child->in = fdopen(in, "w");
    child->out = fdopen(out, "r");
    g_ptr_array_add(children, child);
    return child;
}

struct child *start(const char *const *argv)
{
    return spawn(argv, false);
}

struct child *start_in_own_group(const char *const *argv)
{
    return spawn(argv, true);
}

static char *read_until(FILE *file, int delimiter)
{
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, delimiter, file);

    keep(text);
    return length < 0 ? NULL : text;
}

const char *read_line(struct child *child)
{
    char *line = read_until(child->out, '\n');

    cr_assert(line, "the program ended early: %s", read_file(child->err_path));
    return g_strchomp(line);
}

void send_line(struct child *child, const char *line)
{
    fprintf(child->in, "%s\n", line);
    fflush(child->in);
}

struct outcome finish(struct child *child)
{
    int status;

    fclose(child->in);
    const char *out = read_until(child->out, '\0');
    fclose(g_steal_pointer(&child->out));
    cr_assert_eq(waitpid(child->pid, &status, 0), child->pid);
    return (struct outcome){
        .status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
        .out = out ? out : "",
        .err = read_file(child->err_path),
    };
}

struct outcome run(const char *const *argv)
{
    return finish(start(argv));
}

/* Empty if the thread is gone. */
static char *thread_file(const char *thread, const char *name)
{
    g_autofree char *path = g_build_filename(thread, name, NULL);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* A wait for the disk is soon over, but one in vfork() looks the same. */
static bool is_running(const char *thread, bool or_on_disk)
{
    g_autofree char *status = thread_file(thread, "status");

    return strstr(status, "\nState:\tR") || (or_on_disk && strstr(status, "\nState:\tD"));
}

static long time_run(const char *thread)
{
    g_autofree char *counters = thread_file(thread, "schedstat");

    return strtol(counters, NULL, 10);
}

static void await_threads(long pid) // NOLINT(misc-no-recursion): over a tree of processes
{
    g_autoptr(GDir) threads = g_dir_open(format("/proc/%ld/task", pid), 0, NULL);

    for (const char *tid; threads && (tid = g_dir_read_name(threads));) {
        const char *thread = format("/proc/%ld/task/%s", pid, tid);

        /* A kernel that does not count says 0. */
        for (long before = time_run(thread), waited = 0;
             before && is_running(thread, waited < DISK_PATIENCE_MS) &&
             time_run(thread) - before < WELL_UNDER_WAY_NS;
             waited++)
            g_usleep(1000);

        char *rest = keep(thread_file(thread, "children"));
        for (long child; (child = strtol(rest, &rest, 10));)
            await_threads(child);
    }
}

const char *read_ready(struct child *child)
{
    const char *line = read_line(child);

    /* In the first round a thread may have slept only because another had the GIL. */
    await_threads(child->pid);
    await_threads(child->pid);
    return line;
}

void await_attached(const struct child *profiler)
{
    /* By then it holds a thread's counters open. */
    run(WORDS("sh", "-c",
              "until ls -l /proc/$0/fd | grep -q schedstat || ! [ -e /proc/$0/exe ]; do sleep 0.01; done",
              profiler->pid_text));
}

struct child *start_ready(const char *const *argv)
{
    struct child *child = start(argv);

    read_ready(child);
    return child;
}

const char *built(const char *name)
{
    const char *directory = g_getenv("PYFRAMETOP_BUILD");

    return format("%s/%s", directory ? directory : "build", name);
}

struct outcome run_capped(int megabytes, int seconds, const char *const *arguments)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

#ifdef __SANITIZE_ADDRESS__ /* which reserves terabytes */
    g_strv_builder_add_many(builder, "env",
                            format("ASAN_OPTIONS=quarantine_size_mb=16:hard_rss_limit_mb=%d", 4 * megabytes),
                            "prlimit", format("--cpu=%d", 4 * seconds), NULL);
#else
    g_strv_builder_add_many(builder, "prlimit", format("--data=%ld", (long)megabytes << 20),
                            "--stack=8388608", format("--cpu=%d", seconds), NULL);
#endif
    g_strv_builder_add(builder, built("pyframetop"));
    g_strv_builder_addv(builder, (const char **)arguments);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return run((const char *const *)argv);
}

void need_root(void)
{
    cr_assert(geteuid() == 0 || !g_getenv("CI"), "CI runs this test as root");
    if (geteuid() != 0)
        cr_skip_test("this test takes root");
}

const char *python(const char *name)
{
    const char *program = keep(g_file_read_link(format("build/pythons/%s", name), NULL));

    cr_assert(program || !g_getenv("CI"), "CI needs the interpreter %s", name);
    if (!program)
        cr_skip_test("the interpreter %s is not installed", name);
    return program;
}

const char *any_python(void)
{
    return python(g_file_test("build/pythons/3.13", G_FILE_TEST_EXISTS) ? "3.13" : "system");
}

void expect_contains(const char *text, const char *part)
{
    cr_expect(strstr(text, part), "'%s' is not in:\n%.3000s", part, text);
}

/* `example` gets the start of a line that matches. */
static long count_matches(const char *folded, const char *pattern, const char **example)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    long samples = 0;

    cr_assert(regex, "bad pattern %s", pattern);
    for (const char *line = folded, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *space = memrchr(line, ' ', end - line);

        cr_assert(space, "a folded line has no count: %.200s", line);
        if (g_regex_match_full(regex, line, space - line, 0, 0, NULL, NULL)) {
            samples += strtol(space, NULL, 10);
            *example = line;
        }
    }
    return samples;
}

long folded_count(const char *folded, const char *pattern)
{
    const char *example;

    return count_matches(folded, pattern, &example);
}

void expect_none(const char *folded, const char *pattern)
{
    const char *example = "";
    long samples = count_matches(folded, pattern, &example);

    cr_expect_eq(samples, 0, "%ld samples match %s, such as %.*s", samples, pattern,
                 (int)strcspn(example, "\n"), example);
}
