#include "support/native.h"

enum {
    PATIENCE_MS = 20 /* with a thread whose registers are wanted */
};

const char *must_run(const char *const *argv)
{
    struct outcome outcome = run(argv);

    cr_assert_eq(outcome.status, 0, "%s failed: %s", argv[0], outcome.err);
    return outcome.out;
}

const char *build_shapes(void)
{
    return build_library("libshapes.so", SHAPES_SOURCE, "-g");
}

const char *build_lingering_shapes(void)
{
    return build_library("libshapes.so", SHAPES_SOURCE, "-g", LINGER);
}

struct child *start_calling(const char *library, const char *function)
{
    return start_ready(WORDS(any_python(), "tests/targets/native/calls.py", library, function));
}

const char *without_late_stops(struct outcome outcome, int rate)
{
    const char *dropped = strstr(outcome.err, " Hz, "), *marker = ";[unwind failed] ";
    g_auto(GStrv) lines = g_strsplit(outcome.out, "\n", 0);
    GString *rest = g_string_new(NULL);

    cr_assert(outcome.status == 0 && dropped, "%s", outcome.err);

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

const char *record_native_at(const struct child *target, int rate, const char *seconds)
{
    return without_late_stops(pyframetop("record", "--native", "--idle", "-r", format("%d", rate), "-d",
                                         seconds, "-f", "folded", "-o", "-", "-p", target->pid_text),
                              rate);
}

const char *record_native(const struct child *target)
{
    return record_native_at(target, 500, "0.4");
}

void expect_share(const char *folded, const char *pattern, int percent)
{
    long all = folded_count(folded, ""), matching = folded_count(folded, pattern);

    cr_expect(all >= 20 && 100 * matching >= percent * all, "%ld of %ld samples match %s:\n%.3000s", matching,
              all, pattern, folded);
}

int line_with(const char *path, const char *text)
{
    const char *content = read_file(path), *found = strstr(content, text);
    int line = 1;

    cr_assert(found, "'%s' is not in %s", text, path);
    for (const char *at = content; at < found; at++)
        line += *at == '\n';
    return line;
}
