/* pyframetop check: fail on a regression between snapshots, or on a broken budget. */
#include "base/cleanup.h"
#include "commands.h"
#include "comparing.h"
#include "options.h"
#include "rules.h"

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
        if (!rules_add(check->budgets, *rule, error))
            return false;
    for (char **path = check->rule_files; path && *path; path++)
        if (!rules_add_file(check->budgets, *path, error))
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
