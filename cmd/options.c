#include "options.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "commands.h"
#include "native/debug_file.h"

enum {
    DEFAULT_RATE = 100,
    MAX_RATE = 1000000,
    MAX_SECONDS = 1000000000,
};

GOptionContext *options_new(const char *command, const char *arguments, const char *summary)
{
    g_autofree char *name = g_strconcat("pyframetop ", command, NULL);
    GOptionContext *context = g_option_context_new(arguments);

    g_set_prgname(name);
    g_option_context_set_summary(context, summary);
    return context;
}

void options_add_selection(GOptionContext *context, struct selection *selection)
{
    const GOptionEntry entries[] = {
        {"idle", 'i', 0, G_OPTION_ARG_NONE, &selection->idle, "Count sleeping threads too (wall time)", NULL},
        {"gil", 'g', 0, G_OPTION_ARG_NONE, &selection->gil, "Count only the thread that holds the GIL", NULL},
        {"threads", 't', 0, G_OPTION_ARG_NONE, &selection->by_thread,
         "Root each stack at its process and thread", NULL},
        {"function", 'F', 0, G_OPTION_ARG_NONE, &selection->by_function, "Group by function, not by line",
         NULL},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
}

void options_add_async(GOptionContext *context, struct sampler_options *sampling)
{
    const GOptionEntry entries[] = {
        {"async", 0, 0, G_OPTION_ARG_NONE, &sampling->by_task,
         "Root each asyncio task at those that await it (3.8+); with --idle, count suspended tasks too",
         NULL},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
}

/* Parses the first `count` words. */
static bool parse_words(GOptionContext *context, char **argv, int count, GError **error)
{
    g_autofree char **words = g_memdup2(argv, (count + 1) * sizeof *argv);
    g_autoptr(GError) cause = NULL;

    words[count] = NULL;
    if (!g_option_context_parse(context, &count, &words, &cause))
        return fail(error, "%s. See '%s --help'", cause->message, g_get_prgname());
    if (count > 1)
        return fail(error, "unexpected argument '%s'. See '%s --help'", words[1], g_get_prgname());
    return true;
}

bool options_parse(GOptionContext *context, char **argv, GError **error)
{
    return parse_words(context, argv, g_strv_length(argv), error);
}

bool options_parse_time(const char *option, const char *text, int64_t *time, GError **error)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double seconds = number * units[i].seconds;

        if (suffix != text && !g_ascii_strcasecmp(suffix, units[i].suffix) && seconds >= 0 &&
            seconds <= MAX_SECONDS) {
            *time = (int64_t)(seconds * NS_PER_S);
            return true;
        }
    }
    return fail(error, "%s takes a time such as 30, 1.5s, 500ms, 5m or 2h, not '%s'", option, text);
}

bool options_parse_count(const char *option, const char *text, int max, int *number, GError **error)
{
    guint64 value;

    if (!text)
        return true;
    if (!g_ascii_string_to_unsigned(text, 10, 1, max, &value, NULL))
        return fail(error, "%s takes a whole number from 1 to %d, not '%s'", option, max, text);
    *number = (int)value;
    return true;
}

static bool check_native(struct sampler_options *sampling, GError **error)
{
    struct native_options *native = &sampling->native_options;

    native->symbols_only = !sampling->native;
    if (sampling->native && sampling->nonblocking)
        return fail(error,
                    "--native must stop a running thread to read its registers. Leave out --nonblocking");
    if (!sampling->native && (native->show_plumbing || native->debuginfod))
        return fail(error, "%s is about native frames. Add --native",
                    native->debuginfod ? "--debuginfod" : "--show-plumbing");
    return !native->debuginfod || debug_file_load_client(error);
}

/* A command that is yet to start may make the file later. */
static bool check_perf_map(const struct target_options *target, GError **error)
{
    const char *path = target->sampling.jit.perf_map;
    struct stat status;

    if (!path)
        return true;
    if (target->sampling.nonblocking)
        return fail(error, "--perf-map names the code that a thread is stopped in. Leave out --nonblocking");
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return (errno == ENOENT && target->command) ||
               fail(error, "cannot read the perf map %s: %s", path, g_strerror(errno));
    return S_ISREG(status.st_mode) || fail(error, "the perf map %s is not a regular file", path);
}

static bool parse_with_process(GOptionContext *context, char **argv, int count, struct target_options *target,
                               GError **error)
{
    g_autofree char *pid = NULL;
    struct sampler_options *sampling = &target->sampling;
    const GOptionEntry entries[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &pid, "The process to attach to", "PID"},
        {"subprocesses", 's', G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &sampling->no_subprocesses,
         "Include its descendants (the default)", NULL},
        {"no-subprocesses", 0, 0, G_OPTION_ARG_NONE, &sampling->no_subprocesses, "Leave out its descendants",
         NULL},
        {"nonblocking", 0, 0, G_OPTION_ARG_NONE, &sampling->nonblocking,
         "Never stop the target; drop the reads that cannot be verified", NULL},
        {"native", 'n', 0, G_OPTION_ARG_NONE, &sampling->native, "Add C, C++, Rust and Cython frames", NULL},
        {"show-plumbing", 0, 0, G_OPTION_ARG_NONE, &sampling->native_options.show_plumbing,
         "With --native, keep the interpreter's eval loop and call machinery", NULL},
        {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &sampling->native_options.debuginfod,
         "With --native, fetch missing debug files from the servers in DEBUGINFOD_URLS", NULL},
        {"perf-map", 0, 0, G_OPTION_ARG_FILENAME, &sampling->jit.perf_map,
         "Name JIT code from this file, not from /tmp/perf-PID.map", "FILE"},
        {"jit-compiler", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sampling->jit.compilers,
         "Count time in this function, or FILE:FUNCTION, as [jit compile]; may have * and be repeated",
         "PATTERN"},
        {"full-filenames", 0, 0, G_OPTION_ARG_NONE, &sampling->full_filenames,
         "Do not shorten paths to their import path", NULL},
        G_OPTION_ENTRY_NULL,
    };

    sampling->rate = sampling->rate ?: DEFAULT_RATE;
    g_option_context_add_main_entries(context, entries, NULL);
    if (!parse_words(context, argv, count, error))
        return false;
    if (target->core && (pid || sampling->nonblocking))
        return fail(error, "--core reads a file, not a process. Leave out %s", pid ? "-p" : "--nonblocking");
    return check_native(sampling, error) && check_perf_map(target, error) &&
           options_parse_count("--pid", pid, G_MAXINT, &target->pid, error);
}

bool options_parse_process(GOptionContext *context, char **argv, struct target_options *target,
                           GError **error)
{
    if (!parse_with_process(context, argv, g_strv_length(argv), target, error))
        return false;
    target->sampling.native |= target->core != NULL; /* but lines only with --native */
    return target->pid || target->core ||
           fail(error, "no target. Name a process with -p PID, or a file with --core");
}

static bool parse_hang_timeout(const char *text, struct target_options *target, GError **error)
{
    if (!target->command)
        return fail(error, "--hang-timeout ends only a command that we start. Give one after --");
    return options_parse_time("--hang-timeout", text, &target->hang_timeout, error) &&
           (target->hang_timeout ||
            fail(error, "--hang-timeout must be more than 0. Leave it out to wait for ever"));
}

bool options_parse_target(GOptionContext *context, char **argv, struct target_options *target, int *status,
                          GError **error)
{
    g_autofree char *rate = NULL, *duration = NULL, *hang_timeout = NULL;
    g_autofree char *rate_help =
        g_strdup_printf("Samples per second (%d)", target->sampling.rate ?: DEFAULT_RATE);
    const GOptionEntry entries[] = {
        {"rate", 'r', 0, G_OPTION_ARG_FILENAME, &rate, rate_help, "HZ"},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration,
         "Stop after this wall time: 30, 1.5s, 500ms, 5m", "TIME"},
        {"hang-timeout", 0, 0, G_OPTION_ARG_FILENAME, &hang_timeout,
         "If the command runs this long, print its stacks, end it and exit with 124", "TIME"},
        G_OPTION_ENTRY_NULL,
    };
    int count = 0;

    while (argv[count] && strcmp(argv[count], "--") != 0)
        count++;
    if (argv[count] && argv[count + 1]) {
        target->command = argv + count + 1;
        *status = EXIT_TROUBLE_WITH_COMMAND;
    }
    g_option_context_add_main_entries(context, entries, NULL);
    if (!parse_with_process(context, argv, count, target, error) ||
        !options_parse_count("--rate", rate, MAX_RATE, &target->sampling.rate, error) ||
        (hang_timeout && !parse_hang_timeout(hang_timeout, target, error)) ||
        (duration && !options_parse_time("--duration", duration, &target->duration, error)))
        return false;
    if (duration && !target->duration)
        return fail(error, "--duration must be more than 0. Leave it out to sample until the target ends");
    if (target->pid && target->command)
        return fail(error, "two targets. Give either -p PID or -- COMMAND");
    return target->pid || target->command || target->is_optional ||
           fail(error, "no target. Give -p PID or -- COMMAND");
}

void target_options_clear(struct target_options *target)
{
    g_clear_pointer(&target->core, g_free);
    g_clear_pointer(&target->sampling.jit.perf_map, g_free);
    g_clear_pointer(&target->sampling.jit.compilers, g_strfreev);
}
