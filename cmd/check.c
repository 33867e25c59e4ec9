/* pyframetop check: fail on a regression between snapshots, or on a broken budget. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/text_file.h"
#include "commands.h"
#include "comparing.h"
#include "formats/load.h"
#include "options.h"

enum {
    MAX_RULES = 1000,
    MAX_RULE_FILE = 1 << 20,
};

struct check {
    struct comparing comparing;
    char **rules, **rule_files;
    gboolean absolute, strict;
    GArray *budgets;
};

static void check_clear(struct check *check)
{
    comparing_clear(&check->comparing);
    g_strfreev(check->rules);
    g_strfreev(check->rule_files);
    g_array_unref(check->budgets);
}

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

static bool add_rule(GArray *budgets, const char *rule, GError **error)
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

static char *read_rule_file(int fd, GError **error)
{
    CLEANUP(input_close) struct input input;

    if (!input_open(&input, fd, error) || !input_fill(&input, MAX_RULE_FILE + 1, error))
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

static bool add_rule_file(GArray *budgets, const char *path, GError **error)
{
    int fd = load_open(path, error);
    g_autofree char *text = fd < 0 ? NULL : read_rule_file(fd, error);

    if (!text) {
        load_name_error(path, error);
        return false;
    }

    const char *at = text + text_file_mark(text);
    for (int number = 1; *at; number++, at = text_file_next_line(at)) {
        g_autofree char *line = g_strdelimit(g_strndup(at, text_file_line_length(at)), "\t", ' ');
        char *comment = strstr(line, " #");

        if (comment)
            *comment = '\0';
        if (*g_strstrip(line) && *line != '#' && !add_rule(budgets, line, error)) {
            g_prefix_error(error, "%s, line %d: ", path, number);
            return false;
        }
    }
    return true;
}

static bool parse_options(struct check *check, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"budget", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &check->rules,
         "Fail past this limit: 'parse*<15%', '[jit compile]<2s'. May be repeated", "RULE"},
        {"budgets", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &check->rule_files, "Read such rules, one a line",
         "FILE"},
        {"absolute", 0, 0, G_OPTION_ARG_NONE, &check->absolute,
         "Fail also if the whole program is slower, as it is on a slower runner", NULL},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &check->strict,
         "Exit with 2 if the samples are too few to tell, or a rule matches nothing", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(
        "check", "[OLD] NEW", "Exit with 1 on a regression between two snapshots, or on a broken budget.");

    g_option_context_add_main_entries(context, entries, NULL);
    if (!comparing_parse(&check->comparing, context, argv, "text (the default), json, markdown or junit",
                         error) ||
        (check->rule_files && !outputs_spare(&check->comparing.outputs, check->rule_files, error)))
        return false;
    for (char **rule = check->rules; rule && *rule; rule++)
        if (!add_rule(check->budgets, *rule, error))
            return false;
    for (char **path = check->rule_files; path && *path; path++)
        if (!add_rule_file(check->budgets, *path, error))
            return false;
    if (check->comparing.inputs[1])
        return true;
    if (check->absolute)
        return fail(error, "--absolute needs a baseline. Name it before the new snapshot");
    return check->budgets->len ||
           fail(error, "nothing to check. Name a baseline before the snapshot, or give a --budget");
}

bool command_check(char **argv, int *status, GError **error)
{
    CLEANUP(check_clear)
    struct check check = {.comparing.outputs.table = check_formats,
                          .budgets = g_array_new(FALSE, FALSE, sizeof(struct budget))};
    struct verdict verdict = {.budgets = check.budgets};

    g_array_set_clear_func(check.budgets, (GDestroyNotify)budget_clear);
    if (!parse_options(&check, argv, error) || !comparing_load(&check.comparing, &verdict, error))
        return false;
    for (guint i = 0; i < check.budgets->len; i++)
        budget_measure(&g_array_index(check.budgets, struct budget, i), verdict.new, verdict.clock);
    verdict.absolute = check.absolute;
    if (!comparing_write(&check.comparing, &verdict, error))
        return false;
    if (verdict.outcome == OUTCOME_INCONCLUSIVE && check.strict)
        return fail(error, "the check is inconclusive, and --strict does not let that pass");
    *status = verdict.outcome == OUTCOME_FAIL ? EXIT_REGRESSION : 0;
    return true;
}
