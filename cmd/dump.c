#include "dump.h"

#include <errno.h>

#include "base/cleanup.h"
#include "commands.h"
#include "dump_gather.h"
#include "jit_report.h"
#include "options.h"

static bool print_dump(const struct dump_options *options, bool as_json, FILE *out, GError **error)
{
    g_autoptr(Dump) dump = dump_gather(options, error);

    if (!dump)
        return false;
    jit_report_warnings(dump->store);
    (as_json ? dump_print_json : dump_print_text)(dump, out);
    return (fflush(out) == 0 && !ferror(out)) || fail(error, "cannot write the dump: %s", g_strerror(errno));
}

bool dump_stacks(int pid, bool our_child, const struct sampler_options *sampling, FILE *out, GError **error)
{
    return print_dump(&(struct dump_options){.pid = pid, .our_child = our_child, .sampling = sampling}, false,
                      out, error);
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
    options.pid = target.pid;
    options.core = (struct core_source){target.core, executable, sysroot};
    options.ungrouped |= options.in_detail;
    return print_dump(&options, as_json, stdout, error);
}
