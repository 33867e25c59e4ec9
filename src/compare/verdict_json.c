/* A verdict as JSON. */
#include <math.h>

#include "compare/verdict.h"
#include "formats/json_rows.h"

enum {
    DIGITS = 6
};

static json_t *change_json(const struct comparison *comparison, const struct change *change)
{
    double margin = comparison->interval * change->error;

    return json_pack("{sf sf s[ff] sb}", "before_ms", change->before, "after_ms", change->after,
                     "added_ms_interval", change_growth(change) - margin, change_growth(change) + margin,
                     "significant", comparison_direction(comparison, change) != 0);
}

static json_t *function_json(const struct compared *function)
{
    return json_pack("{ss ss ss*}", "function", function->key, "status",
                     function->fate == FATE_KEPT ? "kept" : fate_name(function->fate), "was",
                     function->fate == FATE_MOVED ? function->old_key : NULL);
}

static json_t *regression_json(const struct comparison *comparison, const struct regression *regression)
{
    const struct compared *function = compared_at(comparison, regression->function);
    json_t *object = function_json(function), *path = json_array();

    for (guint i = 0; i < regression->path->len; i++)
        json_array_append_new(path, json_string(regression->path->pdata[i]));
    json_object_set_new(object, "time", json_string(regression->extent == EXTENT_OWN ? "own" : "total"));
    json_object_update_new(object, change_json(comparison, &function->change[regression->extent]));
    json_object_del(object, "significant");
    json_object_update_new(object,
                           json_pack("{so sb}", "path", path, "path_is_whole", regression->path_is_whole));
    return object;
}

static json_t *comparison_json(const struct verdict *verdict)
{
    const struct comparison *comparison = verdict->comparison;
    json_t *regressions = json_array(), *functions = json_array();

    for (guint i = 0; i < comparison->regressions->len; i++)
        json_array_append_new(regressions, regression_json(comparison, regression_at(comparison, i)));
    for (guint i = 0; i < verdict->ranked->len; i++) {
        const struct compared *function = verdict->ranked->pdata[i];
        json_t *object = function_json(function);

        json_object_set_new(object, "own", change_json(comparison, &function->change[EXTENT_OWN]));
        json_object_set_new(object, "total", change_json(comparison, &function->change[EXTENT_TOTAL]));
        json_array_append_new(functions, object);
    }
    return json_pack("{so sf sf sf so? so so}", "program", change_json(comparison, &comparison->whole),
                     "runner_slowness", comparison->runner.slowness, "scatter", comparison->runner.scatter,
                     "sensitivity", comparison->sensitivity, "runs_needed",
                     comparison->runs_needed < G_MAXINT ? json_integer(lround(comparison->runs_needed))
                                                        : NULL,
                     verdict->headline ? "regressions" : "slower", regressions, "functions", functions);
}

static json_t *judgement_json(const struct verdict *verdict)
{
    json_t *findings = json_array(), *budgets = json_array();

    for (guint i = 0; i < verdict->findings->len; i++) {
        const struct finding *finding = finding_at(verdict, i);
        g_autofree char *message = g_strjoin(" ", finding->message, finding->related, NULL);

        json_array_append_new(findings, json_pack("{ss ss ss? ss}", "kind", finding->kind, "verdict",
                                                  outcome_name(finding->outcome), "subject", finding->subject,
                                                  "message", message));
    }
    for (guint i = 0; i < verdict->budgets->len; i++) {
        const struct budget *budget = &g_array_index(verdict->budgets, struct budget, i);
        double unit = budget->is_share ? 100 : 1;

        json_array_append_new(budgets, json_pack("{ss si ss sf sf sf}", "rule", budget->rule, "matches",
                                                 budget->matches, "unit", budget->is_share ? "%" : "ms",
                                                 "limit", unit * budget->limit, "value", unit * budget->value,
                                                 "margin", unit * budget->margin));
    }
    return json_pack("{ss so so}", "verdict", outcome_name(verdict->outcome), "findings", findings, "budgets",
                     budgets);
}

void verdict_write_json(const struct document *document, FILE *out)
{
    const struct verdict *verdict = document->subject;
    json_auto_t *root = verdict->headline ? judgement_json(verdict) : json_object();
    json_t *notes = json_array();

    for (guint i = 0; i < verdict->notes->len; i++)
        json_array_append_new(notes, json_string(verdict->notes->pdata[i]));
    json_object_update_new(
        root, json_pack("{ss so}", "clock", verdict->clock == CLOCK_CPU ? "cpu" : "wall", "notes", notes));
    if (verdict->comparison)
        json_object_update_new(root, comparison_json(verdict));
    json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(DIGITS));
    fputc('\n', out);
}
