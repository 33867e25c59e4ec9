#include "support/native.h"

const char *must_run(const char *const *argv)
{
    struct outcome outcome = run(argv);

    cr_assert_eq(outcome.status, 0, "%s failed: %s", argv[0], outcome.err);
    return outcome.out;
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
