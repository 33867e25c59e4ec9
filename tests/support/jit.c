#include "support/jit.h"

struct outcome record_names(const struct child *target, const char *const *options)
{
    g_autoptr(GRegex) place = g_regex_new(" \\([^ ;]+\\)", 0, 0, NULL);
    struct outcome all = gather_from(target, (struct quota){700, .excuse_late_stops_at = 1000},
                                     joined(WORDS("-r", "1000", "-d", "0.8"), options));

    all.out = keep(g_regex_replace_literal(place, all.out, -1, 0, "", 0, NULL));
    return all;
}

void expect_among(const char *folded, const char *among, const char *pattern, double percent)
{
    long all = folded_count(folded, among);
    long good = folded_count(folded, format("^(?=.*(?:%s))(?=.*(?:%s))", among, pattern));

    cr_expect(all > 0 && 100 * (double)good >= percent * (double)all,
              "%ld of %ld samples match %s in:\n%.3000s", good, all, pattern, folded);
}
