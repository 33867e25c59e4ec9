#include "support/gather.h"

enum {
    PATIENCE_MS = 20, /* pyframetop's, with a thread whose registers are wanted */
    GIVE_UP_S = 40,
};

static const char *without_late_stops(struct outcome outcome, int rate)
{
    const char *dropped = strstr(outcome.err, " Hz, "), *marker = ";[unwind failed] ";
    g_auto(GStrv) lines = g_strsplit(outcome.out, "\n", 0);
    GString *rest = g_string_new(NULL);

    cr_assert(dropped, "%s", outcome.err);

    long excused = strtol(dropped + strlen(" Hz, "), NULL, 10) / (rate * PATIENCE_MS / 1000 - 1);
    for (char **line = lines; *line && **line; line++) {
        const char *count = strrchr(*line, ' ') + 1;
        g_autofree char *stack = g_strndup(*line, count - *line);
        long samples = strtol(count, NULL, 10);
        long late = g_str_has_suffix(stack, marker) ? MIN(samples, excused) : 0;

        excused -= late;
        if (samples > late)
            g_string_append_printf(rest, "%s%ld\n", stack, samples - late);
    }
    return keep(g_string_free(rest, FALSE));
}

struct outcome gather(struct quota quota, const char *const *command)
{
    const char *pattern = quota.pattern ?: "";
    gint64 give_up = g_get_monotonic_time() + GIVE_UP_S * G_TIME_SPAN_SECOND;
    struct outcome all = {.out = "", .err = ""};
    long samples = 0;

    while (samples < quota.samples && g_get_monotonic_time() < give_up) {
        struct outcome one = run(command);

        cr_assert_eq(one.status, 0, "%s", one.err);
        if (quota.excuse_late_stops_at)
            one.out = without_late_stops(one, quota.excuse_late_stops_at);
        samples += folded_count(one.out, pattern);
        all.out = format("%s%s", all.out, one.out);
        all.err = format("%s%s", all.err, one.err);
    }
    cr_expect_geq(samples, quota.samples, "only %ld samples match '%s' in:\n%.3000s\n%.1000s", samples,
                  pattern, all.out, all.err);
    return all;
}

struct outcome gather_from(const struct child *target, struct quota quota, const char *const *options)
{
    return gather(quota, record_command(target, options));
}
