/* Every caller of a slower function is slower too. This finds the functions where the time was added. */
#include "compare/comparison.h"

#include <math.h>
#include <string.h>

#define NEARLY_ALL 0.8
#define MOST 0.6
#define LIKELY_REAL 1.64 /* errors; this picks a name, and no verdict rests on it */
#define ALIKE_WITHIN 4   /* times the rate of growth */

enum {
    MOST_REGRESSIONS = 200
};

struct blame {
    struct comparison *comparison;
    const struct summary *summary;
    uint32_t *first_call, *next_call; /* the calls of each function by others, as a list of indexes plus 1 */
    double *explained;                /* by function: the growth of those named, at or below it */
    bool *named_for_total;
};

static const struct change *change_of(const struct comparison *comparison, uint32_t function,
                                      enum extent extent)
{
    return &compared_at(comparison, function)->change[extent];
}

/* The function itself, and then all that lead to it. */
static GArray *list_callers(const struct blame *blame, uint32_t function)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree bool *seen = g_new0(bool, blame->summary->functions->len);

    g_array_append_val(found, function);
    seen[function] = true;
    for (guint i = 0; i < found->len; i++)
        for (uint32_t call = blame->first_call[g_array_index(found, uint32_t, i)]; call;
             call = blame->next_call[call - 1]) {
            uint32_t caller = summary_call(blame->summary, call - 1)->caller;

            if (!seen[caller])
                g_array_append_val(found, caller);
            seen[caller] = true;
        }
    return found;
}

/* The node of the function that grew most, or 0. */
static uint32_t find_node(const struct comparison *comparison, uint32_t function)
{
    const struct summary *old = comparison->pairing.old, *new = comparison->pairing.new;
    g_autofree uint32_t *old_nodes = g_new0(uint32_t, new->nodes->len);
    enum clock_kind clock = comparison->criteria.clock;
    double most = 0;
    uint32_t best = 0;

    for (uint32_t i = 1; i < new->nodes->len; i++) {
        const struct summary_node *node = summary_node(new, i);
        double growth = node->time[clock] / new->runs->len / comparison->runner.slowness;

        old_nodes[i] =
            summary_find_node(old, old_nodes[node->parent], comparison->pairing.old_of[node->function]);
        if (old_nodes[i] != NO_NODE)
            growth -= summary_node(old, old_nodes[i])->time[clock] / old->runs->len;
        if (node->function == function && (!best || growth > most)) {
            best = i;
            most = growth;
        }
    }
    return best;
}

/* Only a path that was sampled: main callers, strung together, may make one that never was. */
static void find_path(const struct comparison *comparison, struct regression *regression)
{
    const struct summary *summary = comparison->pairing.new;
    uint32_t node = find_node(comparison, regression->function);
    uint32_t caller = comparison->pairing.new_callers[regression->function];

    regression->path = g_ptr_array_new();
    regression->path_is_whole = summary_node(summary, node)->depth > 1 || caller == NO_FUNCTION;
    g_ptr_array_add(regression->path, summary_function(summary, regression->function)->key);
    if (!regression->path_is_whole)
        g_ptr_array_insert(regression->path, 0, summary_function(summary, caller)->key);
    while ((node = summary_node(summary, node)->parent))
        g_ptr_array_insert(regression->path, 0,
                           summary_function(summary, summary_node(summary, node)->function)->key);
}

static void name(struct blame *blame, uint32_t function, enum extent extent)
{
    struct comparison *comparison = blame->comparison;
    struct regression regression = {.function = function, .extent = extent};
    g_autoptr(GArray) callers = list_callers(blame, function);
    double growth = change_growth(change_of(comparison, function, extent));
    double unexplained =
        change_growth(change_of(comparison, function, EXTENT_TOTAL)) - blame->explained[function];

    for (guint i = 0; i < callers->len; i++)
        blame->explained[g_array_index(callers, uint32_t, i)] += MAX(growth, unexplained);
    blame->named_for_total[function] = extent == EXTENT_TOTAL;
    find_path(comparison, &regression);
    g_array_append_val(comparison->regressions, regression);
}

static bool is_accounted_for(const struct blame *blame, uint32_t function)
{
    struct change rest = *change_of(blame->comparison, function, EXTENT_TOTAL);

    rest.after -= blame->explained[function];
    if (comparison_direction(blame->comparison, &rest) <= 0)
        return true;

    g_autoptr(GArray) callers = list_callers(blame, function);
    for (guint i = 0; i < callers->len; i++)
        if (blame->named_for_total[g_array_index(callers, uint32_t, i)])
            return true;
    return false;
}

/* Once a regression is certain, a look inside it needs no allowance for the many functions compared. */
static bool holds(const struct comparison *comparison, struct change part, double growth)
{
    part.limit = comparison->interval;
    return change_growth(&part) >= growth && comparison_direction(comparison, &part) > 0;
}

static uint32_t narrow_down(const struct blame *blame, uint32_t function)
{
    const struct comparison *comparison = blame->comparison;
    double growth = change_growth(change_of(comparison, function, EXTENT_TOTAL));

    for (int depth = 0; depth < MAX_TREE_DEPTH; depth++) {
        uint32_t callee = 0, count = blame->summary->functions->len;
        double size = change_of(comparison, function, EXTENT_TOTAL)->after;

        while (callee < count &&
               (comparison->pairing.new_callers[callee] != function || blame->explained[callee] > 0 ||
                change_of(comparison, callee, EXTENT_TOTAL)->after > size ||
                !holds(comparison, *change_of(comparison, callee, EXTENT_TOTAL), NEARLY_ALL * growth)))
            callee++;
        if (callee == count)
            break;
        function = callee;
    }
    return function;
}

struct ranking {
    const struct comparison *comparison;
    enum extent extent;
};

static int clearest_first(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const struct change *a = change_of(ranking->comparison, *(const uint32_t *)left, ranking->extent);
    const struct change *b = change_of(ranking->comparison, *(const uint32_t *)right, ranking->extent);
    double difference = change_growth(b) / b->error - change_growth(a) / a->error;

    return (difference > 0) - (difference < 0);
}

static GArray *list_grown(const struct comparison *comparison, enum extent extent)
{
    GArray *grown = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < comparison->pairing.new->functions->len; i++)
        if (comparison_direction(comparison, change_of(comparison, i, extent)) > 0)
            g_array_append_val(grown, i);
    g_array_sort_with_data(grown, clearest_first, &(struct ranking){comparison, extent});
    return grown;
}

static int largest_first(const void *left, const void *right, void *comparison)
{
    const struct regression *a = left, *b = right;
    double difference = change_growth(change_of(comparison, b->function, b->extent)) -
                        change_growth(change_of(comparison, a->function, a->extent));

    return (difference > 0) - (difference < 0);
}

/* A function's total is named when the time is spread over callees too small to tell by themselves. */
static void name_totals(struct blame *blame)
{
    const struct comparison *comparison = blame->comparison;
    g_autoptr(GArray) grown = list_grown(comparison, EXTENT_TOTAL);

    for (guint i = 0; i < grown->len && comparison->regressions->len < MOST_REGRESSIONS; i++) {
        if (is_accounted_for(blame, g_array_index(grown, uint32_t, i)))
            continue;

        uint32_t function = narrow_down(blame, g_array_index(grown, uint32_t, i));
        const struct change *changes = compared_at(comparison, function)->change;
        bool is_own = blame->explained[function] <= 0 &&
                      holds(comparison, changes[EXTENT_OWN], MOST * change_growth(&changes[EXTENT_TOTAL]));

        name(blame, function, is_own ? EXTENT_OWN : EXTENT_TOTAL);
    }
}

static bool is_below(const struct comparison *comparison, uint32_t function, uint32_t caller)
{
    for (int depth = 0; depth < MAX_TREE_DEPTH && function != NO_FUNCTION; depth++)
        if ((function = comparison->pairing.new_callers[function]) == caller)
            return true;
    return false;
}

/* Whether the rest of a function has grown along with the parts of it that are named. */
static bool grew_throughout(const struct comparison *comparison, uint32_t function)
{
    const struct change *whole = change_of(comparison, function, EXTENT_TOTAL);
    struct change named = {0};

    for (guint i = 0; i < comparison->regressions->len; i++) {
        const struct regression *regression = regression_at(comparison, i);
        const struct change *part = change_of(comparison, regression->function, regression->extent);

        if (regression->function == function || is_below(comparison, regression->function, function))
            named = (struct change){named.before + part->before, named.after + part->after,
                                    .error = hypot(named.error, part->error)};
    }

    struct change rest = {whole->before - named.before, whole->after - named.after, .error = 0};
    if (named.before <= 0 || rest.before <= (1 - NEARLY_ALL) * whole->before)
        return false;
    rest.error =
        whole->error * sqrt(MAX(1 - pow(named.error / whole->error, 2), rest.before / whole->before));
    return change_growth(&rest) > MAX(LIKELY_REAL * rest.error, (1 - NEARLY_ALL) * change_growth(whole)) &&
           change_growth(&rest) / rest.before > change_growth(&named) / named.before / ALIKE_WITHIN;
}

static int outermost_first(const void *left, const void *right, void *comparison)
{
    double difference = change_of(comparison, *(const uint32_t *)right, EXTENT_TOTAL)->after -
                        change_of(comparison, *(const uint32_t *)left, EXTENT_TOTAL)->after;

    return (difference > 0) - (difference < 0);
}

/* When a function does more of all that it does, a callee that stands out does so by chance. */
static void widen(struct blame *blame)
{
    struct comparison *comparison = blame->comparison;
    g_autoptr(GArray) grown = list_grown(comparison, EXTENT_TOTAL);

    g_array_sort_with_data(grown, outermost_first, comparison);
    for (guint i = 0; i < MIN(grown->len, MOST_REGRESSIONS); i++) {
        if (!grew_throughout(comparison, g_array_index(grown, uint32_t, i)))
            continue;
        memset(blame->explained, 0, blame->summary->functions->len * sizeof *blame->explained);

        uint32_t function = narrow_down(blame, g_array_index(grown, uint32_t, i));
        if (!grew_throughout(comparison, function))
            continue;
        for (guint j = comparison->regressions->len; j-- > 0;)
            if (regression_at(comparison, j)->function == function ||
                is_below(comparison, regression_at(comparison, j)->function, function))
                g_array_remove_index(comparison->regressions, j);
        name(blame, function, EXTENT_TOTAL);
    }
}

void comparison_blame(struct comparison *comparison)
{
    const struct summary *summary = comparison->pairing.new;
    g_autofree uint32_t *first_call = g_new0(uint32_t, summary->functions->len + 1);
    g_autofree uint32_t *next_call = g_new0(uint32_t, summary->calls->len + 1);
    g_autofree double *explained = g_new0(double, summary->functions->len + 1);
    g_autofree bool *named_for_total = g_new0(bool, summary->functions->len + 1);
    struct blame blame = {comparison, summary, first_call, next_call, explained, named_for_total};
    g_autoptr(GArray) grown = list_grown(comparison, EXTENT_OWN);

    for (uint32_t i = 0; i < summary->calls->len; i++) {
        next_call[i] = first_call[summary_call(summary, i)->callee];
        first_call[summary_call(summary, i)->callee] = i + 1;
    }
    for (guint i = 0; i < MIN(grown->len, MOST_REGRESSIONS); i++)
        name(&blame, g_array_index(grown, uint32_t, i), EXTENT_OWN);
    name_totals(&blame);
    widen(&blame);
    g_array_sort_with_data(comparison->regressions, largest_first, comparison);
}
