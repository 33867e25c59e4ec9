#include "compare/budget.h"

#include <math.h>

#include "base/cleanup.h"
#include "compare/function_key.h"
#include "compare/statistics.h"

#define ROUNDING 0.015 /* of a function's time, in a snapshot's percentages */

enum {
    ROUNDS = 32
};

static bool matches(GPatternSpec *pattern, const char *key)
{
    g_autofree char *name = g_strndup(key, function_key_name_length(key));
    const char *dot = strrchr(name, '.');

    return g_pattern_spec_match_string(pattern, key) || g_pattern_spec_match_string(pattern, name) ||
           (dot && g_pattern_spec_match_string(pattern, dot + 1));
}

/* Whether a match is among a function's callers, near or far. */
enum place {
    OUTSIDE,
    INSIDE,
    PLACES,
};

/* Of one function. */
struct placing {
    double in_tree[PLACES]; /* the parts of its total time, as far as the summary has the paths */
    double known[PLACES];   /* with what follows from its callers */
    double wall_time, passed_on[PLACES];
};

static double total_time(const struct summary *summary, uint32_t function, enum clock_kind clock)
{
    return summary_mean(summary, function, clock, EXTENT_TOTAL) * summary->runs->len;
}

static double part(double time, double total)
{
    return total > 0 ? time / total : 0;
}

static void place_paths(const struct summary *summary, const bool *matched, enum clock_kind clock,
                        struct placing *placings)
{
    g_autofree bool *passes_match = g_new0(bool, summary->nodes->len);

    for (uint32_t i = 1; i < summary->nodes->len; i++) {
        const struct summary_node *node = summary_node(summary, i);

        passes_match[i] = passes_match[node->parent] || matched[node->function];
        placings[node->function].in_tree[passes_match[node->parent] ? INSIDE : OUTSIDE] +=
            part(node->time[clock], total_time(summary, node->function, clock));
    }
}

/* How much of a call is surely in that place. If its caller is also elsewhere, the call may be all of that.
 */
static double time_in_place(const struct summary_call *call, const struct placing *caller, enum place place)
{
    double elsewhere = MAX(1 - caller->known[place], caller->known[!place]);

    return !caller->known[!place] && elsewhere < ROUNDING
               ? call->time
               : MAX(call->time - elsewhere * caller->wall_time, 0);
}

/* Each round reaches one call further from the paths of the tree. */
static void place_calls(const struct summary *summary, const bool *matched, struct placing *placings)
{
    for (uint32_t i = 0; i < summary->functions->len; i++)
        placings[i].wall_time = total_time(summary, i, CLOCK_WALL);
    for (int round = 0; round < ROUNDS; round++) {
        for (struct placing *own = placings; own < placings + summary->functions->len; own++)
            for (int place = 0; place < PLACES; place++) {
                own->known[place] =
                    MIN(MAX(own->in_tree[place], part(own->passed_on[place], own->wall_time)), 1);
                own->passed_on[place] = 0;
            }
        for (uint32_t i = 0; i < summary->calls->len; i++) {
            const struct summary_call *call = summary_call(summary, i);
            double *passed_on = placings[call->callee].passed_on;

            if (matched[call->caller])
                passed_on[INSIDE] += call->time;
            for (int place = 0; place < PLACES && !matched[call->caller]; place++)
                passed_on[place] += time_in_place(call, &placings[call->caller], place);
        }
    }
}

/* The time of the outermost match on each path; and in `doubt`, that of matches which may be outermost. */
static double outermost_time(const struct summary *summary, const bool *matched, enum clock_kind clock,
                             double *doubt)
{
    g_autofree struct placing *placings = g_new0(struct placing, summary->functions->len + 1);
    double time = 0;

    place_paths(summary, matched, clock, placings);
    place_calls(summary, matched, placings);
    for (uint32_t i = 0; i < summary->functions->len; i++) {
        const struct placing *own = &placings[i];
        double total = matched[i] ? summary_mean(summary, i, clock, EXTENT_TOTAL) : 0;
        double most = MAX(1 - own->in_tree[INSIDE], own->in_tree[OUTSIDE]);
        double outside = MIN(own->known[OUTSIDE], most);

        time += total * outside;
        *doubt += total * MAX(1 - own->known[INSIDE] - outside, 0);
    }
    return time;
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
    double doubt = 0, outermost = budget->matches > 1 ? outermost_time(summary, matched, clock, &doubt) : 0;
    double time = MAX(best.mean, outermost);
    double variance = MAX(best.variance, side_typical_variance(&side, MAX(time, side.grain)));
    double unit = budget->is_share ? MAX(summary_whole(summary, clock), 1) : 1;

    budget->value = budget->is_share ? MIN(time / unit, 1) : time;
    budget->doubt = MAX(outermost + doubt - time, 0) / unit;
    budget->margin = student_limit(0.025, side_freedom(&side)) * sqrt(variance) / unit;
}

void budget_clear(struct budget *budget)
{
    g_free(budget->rule);
    g_free(budget->pattern);
}
