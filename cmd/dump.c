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
        options_new("dump", "-p PID", "Print the stack of every thread, innermost frame first.");
    CLEANUP(target_options_clear) struct target_options target = {0};
    struct dump_options options = {.sampling = &target.sampling};
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 'j', 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with each frame's address and lasti",
         NULL},
        {"frames", 0, 0, G_OPTION_ARG_NONE, &options.in_detail,
         "Print each frame's address, lasti and line, and what evaluates it", NULL},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse_process(context, argv, &target, error))
        return false;
    options.pid = target.pid;
    return print_dump(&options, as_json, stdout, error);
}
