#include "support/jit.h"

#include "support/native.h"

enum {
    ENOUGH = 700,
    MAX_ROUNDS = 10,
};

struct outcome record_names(const struct child *target, const char *const *options)
{
    g_autoptr(GRegex) place = g_regex_new(" \\([^ ;]+\\)", 0, 0, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    struct outcome all = {.out = ""};

    g_strv_builder_addv(builder, (const char **)WORDS(built("pyframetop"), "record", "-p", target->pid_text,
                                                      "-r", "1000", "-d", "0.8", "-f", "folded", "-o", "-"));
    g_strv_builder_addv(builder, (const char **)options);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    for (int round = 0; round < MAX_ROUNDS && folded_count(all.out, "") < ENOUGH; round++) {
        struct outcome one = run((const char *const *)argv);
        const char *folded = without_late_stops(one, 1000);

        all.out =
            format("%s%s", all.out, (char *)keep(g_regex_replace_literal(place, folded, -1, 0, "", 0, NULL)));
        all.err = one.err;
    }
    return all;
}

void expect_among(const char *folded, const char *among, const char *pattern, double percent)
{
    long all = folded_count(folded, among);
    long good = folded_count(folded, format("^(?=.*(?:%s))(?=.*(?:%s))", among, pattern));

    cr_expect(all > 0 && 100 * (double)good >= percent * (double)all,
              "%ld of %ld samples match %s in:\n%.3000s", good, all, pattern, folded);
}
