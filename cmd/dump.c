#include "dump.h"

#include <errno.h>

#include "base/cleanup.h"
#include "commands.h"
#include "dump_gather.h"
#include "jit_report.h"
#include "options.h"
#include "startup.h"
#include "target/children.h"

struct dump_job {
    struct dump_options options;
    struct dump_cache cache;
    gboolean as_json;
    FILE *out;
    const struct process *root;
    unsigned printed;
};

static bool print_runtime(struct dump_job *job, struct runtime *runtime, GError **error)
{
    g_autoptr(Dump) dump = dump_gather(runtime, &job->options, &job->cache, error);

    if (!dump)
        return false;
    if (job->as_json)
        fputs(job->printed ? ", " : "{\"processes\": [", job->out);
    else if (job->printed)
        fputc('\n', job->out);
    (job->as_json ? dump_print_json : dump_print_text)(dump, job->out);
    job->printed++;
    return true;
}

/* Each runtime has its own locks, tasks and variables, and so a dump to itself. */
static bool print_process(struct dump_job *job, const struct process *process, GError **error)
{
    g_autoptr(Runtime) runtimes = dump_find_runtimes(process, &job->cache, error);
    bool printed = runtimes;

    while (printed && runtimes)
        printed = print_runtime(job, runtime_take_first(&runtimes), error);
    return printed;
}

/* One that we may not read counts as Python only by its name. */
static bool print_pid(struct dump_job *job, int python_parent, int pid, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Process) process = process_open(pid, &cause);

    if (process)
        return child_check_own_memory(process, error) && print_process(job, process, error);
    return fail_as(error,
                   error_is(cause, ERROR_GONE) || child_may_be_python(python_parent, pid) ? cause->code
                                                                                          : ERROR_NOT_PYTHON,
                   "%s", cause->message);
}

/* Fails only if there is nothing to show. */
static bool print_tree(void *data, GError **error)
{
    struct dump_job *job = data;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GString) left_out = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    int python_root = 0;

    g_array_append_val(pids, job->root->pid);
    if (!job->options.sampling->no_subprocesses)
        children_complete_tree(pids);
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GError) cause = NULL;
        int pid = g_array_index(pids, int, i);

        if (pid != job->root->pid)
            print_pid(job, python_root, pid, &cause);
        else if (print_process(job, job->root, &cause))
            python_root = pid;
        if (!cause)
            continue;
        startup_keep_most_telling(&failure, cause);
        if (error_is(cause, ERROR_NOT_READY) || error_is(cause, ERROR_FAILED))
            g_string_append_printf(left_out, "pyframetop: left out: %s\n", cause->message);
    }
    if (job->printed)
        fputs(left_out->str, stderr);
    else if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return job->printed;
}

void dump_each(const GArray *pids, int own_child, const struct sampler_options *sampling, FILE *out)
{
    struct dump_job job = {.options = {.own_child = own_child, .sampling = sampling},
                           .cache = dump_cache_new(sampling),
                           .out = out};

    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GError) error = NULL;

        job.printed = 0;
        fputc('\n', out);
        if (!print_pid(&job, own_child, g_array_index(pids, int, i), &error))
            fprintf(out, "No stacks to show: %s\n", error->message);
    }
    dump_cache_clear(&job.cache);
}

static bool print_target(struct dump_job *job, GError **error)
{
    bool printed = job->root->core ? print_process(job, job->root, error)
                                   : startup_await(job->root, !job->options.sampling->no_subprocesses,
                                                   print_tree, job, error);

    if (!printed)
        return false;
    if (job->as_json)
        fputs("]}\n", job->out);
    jit_report_warnings(job->cache.store);
    return (fflush(job->out) == 0 && !ferror(job->out)) ||
           fail(error, "cannot write the dump: %s", g_strerror(errno));
}

bool command_dump(char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    g_autoptr(GOptionContext) context =
        options_new("dump", "-p PID | --core FILE",
                    "Print what every thread, asyncio task and greenlet is doing, innermost frame first.");
    CLEANUP(target_options_clear) struct target_options target = {0};
    struct dump_options options = {.sampling = &target.sampling};
    gboolean as_json = FALSE;
    g_autofree char *executable = NULL, *sysroot = NULL;
    const GOptionEntry entries[] = {
        {"json", 'j', 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with each frame's address and lasti",
         NULL},
        {"frames", 0, 0, G_OPTION_ARG_NONE, &options.in_detail,
         "Print each frame's address, lasti and line, and what evaluates it", NULL},
        {"locals", 'l', 0, G_OPTION_ARG_NONE, &options.locals,
         "Print each frame's variables, and the exception being handled", NULL},
        {"show-secrets", 0, 0, G_OPTION_ARG_NONE, &options.show_secrets,
         "With --locals, do not mask what looks like a password, token or key", NULL},
        {"no-grouping", 0, 0, G_OPTION_ARG_NONE, &options.ungrouped,
         "Print every stack by itself, and every frame of a recursion", NULL},
        {"core", 0, 0, G_OPTION_ARG_FILENAME, &target.core, "Read a core file, from the kernel or gcore",
         "FILE"},
        {"exe", 0, 0, G_OPTION_ARG_FILENAME, &executable, "With --core, the program that the process ran",
         "FILE"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot,
         "With --core, the root of the files that the process saw", "DIR"},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_process(context, argv, &target, error))
        return false;
    if (!target.core && (executable || sysroot))
        return fail(error, "%s is about a core file. Add --core FILE", executable ? "--exe" : "--sysroot");
    if (options.show_secrets && !options.locals)
        return fail(error, "--show-secrets is about variables. Add --locals");
    options.ungrouped |= options.in_detail;

    const struct core_source core = {target.core, executable, sysroot};
    g_autoptr(Process) root = target.core ? process_open_core(&core, error) : process_open(target.pid, error);
    if (!root)
        return false;

    struct dump_job job = {options, dump_cache_new(&target.sampling), as_json, stdout, root, 0};
    bool printed = print_target(&job, error);
    dump_cache_clear(&job.cache);
    return printed;
}
