#include "rules.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/text_file.h"
#include "comparing.h"
#include "formats/input.h"
#include "options.h"

enum {
    MAX_RULES = 1000,
    MAX_RULE_FILE = 1 << 20,
};

/* A bare number is refused: it could be seconds or percent. */
static bool parse_limit(char *text, struct budget *budget)
{
    g_auto(GStrv) parts = g_strsplit(text + (*text == '='), " ", 0);
    g_autofree char *limit = g_strjoinv("", parts);
    int64_t time = 0;

    budget->is_share = g_str_has_suffix(limit, "%");
    if (budget->is_share)
        return parse_percentage(limit, &budget->limit) && budget->limit > 0;
    if (!*limit || !g_ascii_isalpha(limit[strlen(limit) - 1]) || !options_parse_time("", limit, &time, NULL))
        return false;
    budget->limit = (double)time / NS_PER_MS;
    return time > 0;
}

bool rules_add(GArray *budgets, const char *rule, GError **error)
{
    struct budget budget = {.rule = text_printable(rule)};
    const char *sign = strrchr(budget.rule, '<'); /* names such as <module> have one too */
    g_autofree char *limit = g_strdup(sign ? sign + 1 : "");

    budget.pattern = g_strstrip(g_strndup(budget.rule, sign ? sign - budget.rule : 0));

    bool is_valid = *budget.pattern && parse_limit(limit, &budget);
    g_autofree char *shown = text_excerpt(rule);
    g_array_append_val(budgets, budget);
    if (!is_valid)
        return fail(error,
                    "'%s' is not a budget. Write a pattern, < and a limit above 0 with its unit, such as "
                    "'parse*<15%%' or '[jit compile]<2s'",
                    shown);
    return budgets->len <= MAX_RULES || fail(error, "there may be %d budgets. Join some with *", MAX_RULES);
}

static char *read_rule_file(const char *path, GError **error)
{
    CLEANUP(input_close) struct input input;

    if (!input_open_path(&input, path, error) || !input_fill(&input, MAX_RULE_FILE + 1, error))
        return NULL;

    const char *text = (const char *)input.bytes.next;
    size_t size = cursor_left(&input.bytes);

    if (size > MAX_RULE_FILE)
        fail(error, "a file of budgets may have 1 MiB, and this is larger. Is it the right file?");
    else if (!g_utf8_validate_len(text, size, NULL))
        fail(error, "it is not UTF-8 text. Save it as that");
    else
        return g_strndup(text, size);
    return NULL;
}

bool rules_add_file(GArray *budgets, const char *path, GError **error)
{
    g_autofree char *text = read_rule_file(path, error);

    if (!text) {
        input_name_error(path, error);
        return false;
    }

    const char *at = text + text_file_mark(text);
    for (int number = 1; *at; number++, at = text_file_next_line(at)) {
        g_autofree char *line = g_strdelimit(g_strndup(at, text_file_line_length(at)), "\t", ' ');
        char *comment = strstr(line, " #");

        if (comment)
            *comment = '\0';
        if (*g_strstrip(line) && *line != '#' && !rules_add(budgets, line, error)) {
            g_prefix_error(error, "%s, line %d: ", path, number);
            return false;
        }
    }
    return true;
}
