#include "comparing.h"

#include <signal.h>

#include "inputs.h"
#include "options.h"

#define DEFAULT_THRESHOLD 0.1
#define DEFAULT_MIN_SHARE 0.01
#define MAX_PERCENTAGE 1e6

bool parse_percentage(const char *text, double *share)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);

    *share = percent / 100;
    return end != text && (!*end || g_str_equal(end, "%")) && percent >= 0 && percent <= MAX_PERCENTAGE;
}

/* A bare 0.1 could mean a tenth as well as 0.1%. */
static bool parse_share_option(const char *option, const char *text, double *share, GError **error)
{
    return !text || (parse_percentage(text, share) && (*share >= 0.01 || *share == 0 || strchr(text, '%'))) ||
           fail(error, "%s takes a percentage such as 10%%, not '%s'", option, text);
}

bool comparing_parse(struct comparing *comparing, GOptionContext *context, char **argv,
                     const char *format_help, GError **error)
{
    g_autofree char *threshold = NULL, *min_share = NULL;
    gboolean idle = FALSE, as_json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 'j', 0, G_OPTION_ARG_NONE, &as_json, "The same as -f json", NULL},
        {"idle", 'i', 0, G_OPTION_ARG_NONE, &idle, "Count time asleep too (wall time)", NULL},
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
         "A change counts from this share of the function's time (10%)", "PERCENT"},
        {"min-share", 0, 0, G_OPTION_ARG_FILENAME, &min_share,
         "A change counts from this share of the program's time (1%)", "PERCENT"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &comparing->inputs, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    struct criteria *criteria = &comparing->criteria;

    signal(SIGXFSZ, SIG_IGN);
    outputs_add_options(context, &comparing->outputs, format_help);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!options_parse(context, argv, error))
        return false;
    if (!comparing->inputs || g_strv_length(comparing->inputs) > 2)
        return fail(error, "name the old file and the new one. See '%s --help'", g_get_prgname());
    if (as_json && comparing->outputs.format_name)
        return fail(error, "--json and -f both choose the format. Leave out one");
    if (as_json)
        comparing->outputs.format_name = g_strdup("json");
    *criteria = (struct criteria){idle ? CLOCK_WALL : CLOCK_CPU, DEFAULT_THRESHOLD, DEFAULT_MIN_SHARE};
    return parse_share_option("--threshold", threshold, &criteria->threshold, error) &&
           parse_share_option("--min-share", min_share, &criteria->min_share, error) &&
           outputs_prepare(&comparing->outputs, "text", NULL, error) &&
           outputs_spare(&comparing->outputs, comparing->inputs, error);
}

struct loading {
    const char *path;
    GError *error;
};

static void *load(void *data)
{
    struct loading *loading = data;

    return inputs_load_summary(loading->path, &loading->error);
}

/* Parsing is most of the work, so the two files are read side by side. */
static bool load_both(struct comparing *comparing, GError **error)
{
    char **inputs = comparing->inputs;
    struct loading old = {.path = inputs[0]}, new = {.path = inputs[1] ?: inputs[0]};

    if (inputs[1] && g_str_equal(old.path, "-") && g_str_equal(new.path, "-"))
        return fail(error, "only one of the files can be standard input");

    GThread *thread = inputs[1] ? g_thread_new("load", load, &old) : NULL;

    comparing->new = load(&new);
    comparing->old = thread ? g_thread_join(thread) : NULL;
    if (!old.error && !new.error)
        return true;
    g_propagate_error(error, old.error ?: g_steal_pointer(&new.error));
    g_clear_error(&new.error);
    return false;
}

bool comparing_load(struct comparing *comparing, struct verdict *verdict, GError **error)
{
    if (!load_both(comparing, error))
        return false;
    if (comparing->old)
        comparing->comparison = comparison_new(comparing->old, comparing->new, &comparing->criteria);
    verdict->old = comparing->old;
    verdict->new = comparing->new;
    verdict->comparison = comparing->comparison;
    verdict->clock = comparing->criteria.clock;
    return true;
}

static char *make_title(char **inputs)
{
    g_autofree char *old = inputs_name(inputs[0]), *new = inputs[1] ? inputs_name(inputs[1]) : NULL;

    return g_strjoin(" → ", old, new, NULL);
}

bool comparing_write(const struct comparing *comparing, struct verdict *verdict, GError **error)
{
    g_autofree char *title = make_title(comparing->inputs);

    verdict_reach(verdict);

    bool written =
        outputs_write(&comparing->outputs, &(struct document){.title = title, .subject = verdict}, error);
    bool is_on_screen = false;

    for (size_t i = 0; i < comparing->outputs.count; i++)
        is_on_screen |= comparing->outputs.list[i].stream >= 0;
    /* A job's log should say why it failed. */
    if (verdict->headline && !is_on_screen)
        verdict_write_text(&(struct document){.subject = verdict}, stderr);
    verdict_clear(verdict);
    return written;
}

void comparing_clear(struct comparing *comparing)
{
    g_strfreev(comparing->inputs);
    outputs_clear(&comparing->outputs);
    g_clear_pointer(&comparing->comparison, comparison_free);
    g_clear_pointer(&comparing->old, summary_free);
    g_clear_pointer(&comparing->new, summary_free);
}
