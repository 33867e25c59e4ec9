#include "support/native.h"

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

const char *record_native_with(const struct child *target, int rate, long samples, const char *const *options)
{
    return gather_from(target, (struct quota){samples, .excuse_late_stops_at = rate},
                       joined(WORDS("--native", "-r", format("%d", rate)), options))
        .out;
}

const char *record_native(const struct child *target)
{
    return record_native_at(target, 500, 120, "--idle", "-d", "0.4");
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
