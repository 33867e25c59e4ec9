#include "compare/budget.h"

#include <math.h>

#include "base/cleanup.h"
#include "compare/function_key.h"
#include "compare/statistics.h"

static bool matches(GPatternSpec *pattern, const char *key)
{
    g_autofree char *name = g_strndup(key, function_key_name_length(key));
    const char *dot = strrchr(name, '.');

    return g_pattern_spec_match_string(pattern, key) || g_pattern_spec_match_string(pattern, name) ||
           (dot && g_pattern_spec_match_string(pattern, dot + 1));
}

/* The time of the outermost matches on each path. */
static double time_in_tree(const struct summary *summary, const bool *matched, enum clock_kind clock)
{
    g_autofree bool *inside = g_new0(bool, summary->nodes->len);
    double time = 0;

    for (uint32_t i = 1; i < summary->nodes->len; i++) {
        const struct summary_node *node = summary_node(summary, i);

        inside[i] = inside[node->parent] || matched[node->function];
        time += inside[i] && !inside[node->parent] ? node->time[clock] : 0;
    }
    return time / summary->runs->len;
}

void budget_measure(struct budget *budget, const struct summary *summary, enum clock_kind clock)
{
    g_autoptr(GPatternSpec) pattern = g_pattern_spec_new(budget->pattern);
    g_autofree bool *matched = g_new0(bool, summary->functions->len + 1);
    CLEANUP(side_clear) struct side side = side_new(summary, clock, 1);
    double own[MAX_RUNS] = {0};
    struct estimate largest = {0};

    /* A limit in seconds is about the time as it was, and its noise. */
    for (uint32_t run = 0; run < side.runs && !budget->is_share; run++)
        side.scales[run] = 1;
    for (uint32_t i = 0; i < summary->functions->len; i++) {
        matched[i] = matches(pattern, summary_function(summary, i)->key);
        if (!matched[i])
            continue;

        struct estimate total = side_estimate_function(&side, i, EXTENT_TOTAL);
        if (!budget->matches++ || total.mean > largest.mean) {
            largest = total;
            budget->largest = summary_function(summary, i)->key;
        }
        side_add_times(&side, i, EXTENT_OWN, own);
    }

    struct estimate sum = side_estimate(&side, own), best = sum.mean > largest.mean ? sum : largest;
    double time = MAX(best.mean, time_in_tree(summary, matched, clock));
    double variance = MAX(best.variance, side_typical_variance(&side, MAX(time, side.grain)));
    double unit = budget->is_share ? MAX(summary_whole(summary, clock), 1) : 1;

    budget->value = budget->is_share ? MIN(time / unit, 1) : time;
    budget->margin = student_limit(0.025, side_freedom(&side)) * sqrt(variance) / unit;
}

void budget_clear(struct budget *budget)
{
    g_free(budget->rule);
    g_free(budget->pattern);
}
