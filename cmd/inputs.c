#include "inputs.h"

#include "base/clock.h"
#include "base/text.h"
#include "compare/summary_file.h"

static void warn_unfinished(const char *path, double seconds)
{
    fprintf(stderr, "pyframetop: %s was cut short, or is still being written. Using its first %.1f s\n", path,
            seconds);
}

struct profile *inputs_load_profile(const char *path, struct load *load, GError **error)
{
    struct profile *profile = load_path(path, load, error);

    if (profile && load->unfinished)
        warn_unfinished(path, (double)profile_facts(profile)->duration / NS_PER_S);
    return profile;
}

bool inputs_check_timed(const char *path, const struct profile *profile, const char *options, GError **error)
{
    return !profile_read_facts(profile)->untimed ||
           fail(error, "%s holds only totals, with no times or thread states. Leave out %s", path, options);
}

struct summary *inputs_load_summary(const char *path, GError **error)
{
    bool cut_short = false;
    struct summary *summary = summary_load(path, &cut_short, error);

    if (summary && cut_short)
        warn_unfinished(path, summary_elapsed(summary) / 1000);
    return summary;
}

char *inputs_name(const char *path)
{
    g_autofree char *base = g_path_get_basename(path);

    return text_printable(g_str_equal(path, "-") ? "standard input" : base);
}
