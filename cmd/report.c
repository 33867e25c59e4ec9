/* pyframetop report: merge, filter and convert recordings. */
#include <signal.h>

#include "base/cleanup.h"
#include "commands.h"
#include "formats/sources.h"
#include "inputs.h"
#include "options.h"
#include "outputs.h"
#include "profile/filter.h"
#include "profile/merge.h"

struct report {
    char **inputs, *source_directory;
    struct sources *sources;
    char *from, *to, **focus, **ignore; /* as given */
    struct selection selection;
    struct filter filter;
    struct outputs outputs;
};

static void report_clear(struct report *report)
{
    g_strfreev(report->inputs);
    g_free(report->source_directory);
    g_clear_pointer(&report->sources, sources_free);
    g_free(report->from);
    g_free(report->to);
    g_strfreev(report->focus);
    g_strfreev(report->ignore);
    g_strfreev(report->filter.threads);
    g_strfreev(report->filter.processes);
    g_clear_pointer(&report->filter.focus, g_regex_unref);
    g_clear_pointer(&report->filter.ignore, g_regex_unref);
    outputs_clear(&report->outputs);
}

static bool compile(const char *option, char **patterns, GRegex **regex, GError **error)
{
    if (!patterns)
        return true;

    /* In groups, so that one's (?i) is not the next one's. */
    g_autofree char *joined = g_strjoinv(")|(?:", patterns);
    g_autofree char *any = patterns[1] ? g_strconcat("(?:", joined, ")", NULL) : g_strdup(joined);

    *regex = g_regex_new(any, 0, 0, error);
    g_prefix_error(error, "%s takes a regular expression; put \\ before a literal ( [ or *. ", option);
    return *regex != NULL;
}

static bool parse_filter(struct report *report, GError **error)
{
    struct filter *filter = &report->filter;
    int pid;

    for (char **process = filter->processes; process && *process; process++)
        if (!options_parse_count("--pid", *process, G_MAXINT, &pid, error))
            return false;
    if ((report->from && !options_parse_time("--from", report->from, &filter->from, error)) ||
        (report->to && !options_parse_time("--to", report->to, &filter->to, error)))
        return false;
    if (report->to && filter->to <= filter->from)
        return fail(error, "--to must be later than --from. Both count from the start of the recording");
    return compile("--focus", report->focus, &filter->focus, error) &&
           compile("--ignore", report->ignore, &filter->ignore, error);
}

static bool parse_options(struct report *report, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report->filter.threads,
         "Only this thread: an id, or a name with * and ?. May be repeated", "THREAD"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &report->filter.processes,
         "Only this process. May be repeated", "PID"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &report->from, "Only from this long after the start", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &report->to, "Only up to this long after the start", "TIME"},
        {"focus", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report->focus,
         "Only stacks with a frame whose label matches", "REGEX"},
        {"ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report->ignore,
         "No stacks with a frame whose label matches", "REGEX"},
        {"source-dir", 0, 0, G_OPTION_ARG_FILENAME, &report->source_directory,
         "Show hot lines in the HTML page, from the files below DIR", "DIR"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report->inputs, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(
        "report", "FILE...",
        "Merge, filter and convert recordings, pprof files and folded stacks. - is standard input.");

    outputs_add_options(
        context, &report->outputs,
        "text (the default), html, flamegraph, pprof, folded, speedscope, firefox, chrometrace or callgrind");
    options_add_selection(context, &report->selection);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse(context, argv, error))
        return false;
    if (!report->inputs)
        return fail(error, "no file to read. Make one with 'pyframetop record -p PID -o run.pb.gz'");
    if (report->source_directory)
        report->sources = sources_in_directory(report->source_directory, error);
    return (report->sources || !report->source_directory) && parse_filter(report, error);
}

static struct profile *load_input(const struct report *report, const char *path, GError **error)
{
    bool by_time = report->from || report->to;
    struct load load = {.totals_only = !by_time && outputs_want_totals_only(&report->outputs, NULL)};
    g_autoptr(Profile) profile = inputs_load_profile(path, &load, error);

    if (!profile)
        return NULL;
    if ((by_time || report->selection.gil) &&
        !inputs_check_timed(path, profile, by_time ? "--from and --to" : "--gil", error))
        return NULL;
    return g_steal_pointer(&profile);
}

/* Those with a rate are brought to one first, so that the order of the files does not matter. */
static struct profile *load_inputs(const struct report *report, GError **error)
{
    g_autoptr(Profile) rated = NULL, counted = NULL;

    for (char **path = report->inputs; *path; path++) {
        g_autoptr(Profile) next = load_input(report, *path, error);

        if (!next)
            return NULL;

        struct profile **like = profile_facts(next)->period ? &rated : &counted;
        if (*like)
            profile_merge(*like, next);
        else
            *like = g_steal_pointer(&next);
    }
    if (rated && counted) {
        fputs("pyframetop: not every file has a rate, so their counts are added as they are\n", stderr);
        profile_merge(rated, counted);
    }
    return rated ? g_steal_pointer(&rated) : g_steal_pointer(&counted);
}

static char *make_title(char **inputs)
{
    g_autofree char *name = inputs_name(inputs[0]);

    return inputs[1] ? g_strdup_printf("%s and %u more", name, g_strv_length(inputs) - 1) : g_strdup(name);
}

bool command_report(char **argv, G_GNUC_UNUSED int *status, GError **error)
{
    CLEANUP(report_clear) struct report report = {0};

    signal(SIGXFSZ, SIG_IGN);
    if (!parse_options(&report, argv, error) || !outputs_prepare(&report.outputs, "text", NULL, error) ||
        !outputs_spare(&report.outputs, report.inputs, error))
        return false;

    g_autoptr(Profile) profile = load_inputs(&report, error);
    g_autofree char *title = make_title(report.inputs);
    struct document document = {
        .profile = profile, .selection = &report.selection, .title = title, .sources = report.sources};

    if (!profile)
        return false;
    filter_apply(&report.filter, profile);
    if (report.sources)
        sources_collect(report.sources, profile);
    outputs_warn_if_empty(&document);
    return outputs_write(&report.outputs, &document, error);
}
