#include "compare/verdict.h"

#include <math.h>

#define SMALLEST_SHOWN 0.002 /* of the basis */
#define NOTABLE_SLOWNESS 0.05
#define NOTABLE_CROWDING 1.5
#define NOTABLE_SLEEP 0.25 /* growth, as a share of the run */

const struct format check_formats[] = {
    {.name = "text", .suffixes = {".txt"}, .write = verdict_write_text},
    {.name = "json", .suffixes = {".json"}, .write = verdict_write_json},
    {.name = "markdown", .alias = "md", .suffixes = {".md"}, .write = verdict_write_markdown},
    {.name = "junit", .suffixes = {".xml"}, .write = verdict_write_junit},
    {0},
};

const struct format diff_formats[] = {
    {.name = "text", .suffixes = {".txt"}, .write = verdict_write_text},
    {.name = "json", .suffixes = {".json"}, .write = verdict_write_json},
    {.name = "markdown", .alias = "md", .suffixes = {".md"}, .write = verdict_write_markdown},
    {.name = "flamegraph", .suffixes = {".svg"}, .write = verdict_write_svg},
    {.name = "html", .suffixes = {".html", ".htm"}, .write = verdict_write_html},
    {0},
};

const char *const table_heads[TABLE_COLUMNS] = {"own before", "after",  "change", "total before",
                                                "after",      "change", "",       "function"};

const char *outcome_name(enum outcome_kind outcome)
{
    return (const char *const[]){"pass", "inconclusive", "fail"}[outcome];
}

const char *fate_name(enum fate fate)
{
    return (const char *const[]){"", "new", "removed", "moved"}[fate];
}

char *format_milliseconds(double time)
{
    return time < 999.5 ? g_strdup_printf("%.0f ms", time) : g_strdup_printf("%.2f s", time / 1000);
}

char *format_growth(const struct change *change)
{
    if (change->before < 0.5)
        return g_strdup(change->after < 0.5 ? "" : "from 0");
    return g_strdup_printf("%+ld%%", lround(100 * change_growth(change) / change->before));
}

char **verdict_table_row(const struct verdict *verdict, guint index)
{
    const struct compared *function = verdict->ranked->pdata[index];
    char **cells = g_new0(char *, TABLE_COLUMNS + 1), **cell = cells;

    for (int extent = 0; extent < EXTENTS; extent++) {
        const struct change *change = &function->change[extent];
        g_autofree char *growth = format_growth(change);

        *cell++ = format_milliseconds(change->before);
        *cell++ = format_milliseconds(change->after);
        *cell++ = g_strconcat(growth, comparison_direction(verdict->comparison, change) ? " !" : "  ", NULL);
    }
    *cell++ = g_strdup(fate_name(function->fate));
    *cell = g_strdup(function->key);
    return cells;
}

static const char *clock_name(const struct verdict *verdict)
{
    return verdict->clock == CLOCK_CPU ? "CPU" : "wall";
}

static void add_finding(struct verdict *verdict, struct finding finding)
{
    verdict->outcome = MAX(verdict->outcome, finding.outcome);
    g_array_append_val(verdict->findings, finding);
}

static char *describe_change(const struct verdict *verdict, const char *what, const struct change *change)
{
    g_autofree char *before = format_milliseconds(change->before),
                    *after = format_milliseconds(change->after);
    g_autofree char *growth = format_growth(change);
    double margin = verdict->comparison->interval * change->error, added = change_growth(change);
    bool has_ratio = change->before > margin;
    double unit = has_ratio ? change->before / 100 : 1;
    const char *sign = has_ratio ? "%" : " ms";

    return g_strdup_printf("%s %s time went from %s to %s a run: %s (95%% interval %+.0f%s to %+.0f%s)", what,
                           clock_name(verdict), before, after, change->before < 0.5 ? "all added" : growth,
                           (added - margin) / unit, sign, (added + margin) / unit, sign);
}

static void add_regression(struct verdict *verdict, const struct regression *regression)
{
    const struct compared *function = compared_at(verdict->comparison, regression->function);
    g_autofree char *change = describe_change(verdict, regression->extent == EXTENT_OWN ? "Own" : "Total",
                                              &function->change[regression->extent]);
    const char *const remarks[] = {[FATE_NEW] = ". The function is new", [FATE_MOVED] = ". It was"};

    add_finding(verdict,
                (struct finding){OUTCOME_FAIL, "regression", "REGRESSION", function->key,
                                 g_strconcat(change, remarks[function->fate], NULL),
                                 function->fate == FATE_MOVED ? function->old_key : NULL, regression});
}

static char *describe_need(const struct verdict *verdict)
{
    const struct comparison *comparison = verdict->comparison;
    double old = summary_samples(verdict->old, verdict->clock),
           new = summary_samples(verdict->new, verdict->clock);
    double each = MIN(old / verdict->old->runs->len, new / verdict->new->runs->len);

    if (each < 1)
        return g_strdup(verdict->clock == CLOCK_CPU
                            ? "A snapshot has no running thread. Compare wall time with --idle"
                            : "A snapshot has no samples. Take it again");
    if (isinf(comparison->runs_needed))
        return g_strdup("The two runners differ too unevenly to tell, which more runs do not cure. Take both "
                        "snapshots on one machine, or raise --threshold");
    return g_strdup_printf(
        "Too few samples to tell: with %.0f and %.0f, a function with %.0f%% of the time could grow "
        "by %.0f%% unseen. To see %.0f%%, take about %.0f on each side: %s%.0f runs like these",
        old, new, 100 * TYPICAL_SHARE, 100 * comparison->sensitivity, 100 * comparison->wanted_sensitivity,
        each * comparison->runs_needed, comparison->runs_needed > MAX_RUNS ? "longer runs, as that is " : "",
        comparison->runs_needed);
}

static void judge_comparison(struct verdict *verdict)
{
    const struct comparison *comparison = verdict->comparison;
    bool is_blind = summary_samples(verdict->old, verdict->clock) < 1 ||
                    summary_samples(verdict->new, verdict->clock) < 1;
    bool grew = comparison_direction(comparison, &comparison->whole) > 0;
    struct finding finding = {OUTCOME_INCONCLUSIVE, "regression", .label = "INCONCLUSIVE"};

    for (guint i = 0; i < comparison->regressions->len; i++)
        add_regression(verdict, regression_at(comparison, i));
    if (verdict->absolute && grew)
        add_finding(verdict, (struct finding){
                                 OUTCOME_FAIL, "regression", "SLOWER",
                                 .message = describe_change(verdict, "The program's", &comparison->whole)});
    if (verdict->findings->len)
        return;
    if (comparison->runner.is_doubtful && grew)
        finding.message =
            g_strdup("The program is slower, but one function has nearly all its time, so slower code "
                     "cannot be told from a slower runner. --absolute fails on either");
    else if (comparison->runs_needed > 0 || is_blind)
        finding.message = describe_need(verdict);
    else
        finding = (struct finding){
            OUTCOME_PASS, "regression", "ok",
            .message = g_strdup_printf(
                "No regression. One of %.0f%% in a function with %.0f%% of the time would "
                "probably have been seen",
                100 * MAX(comparison->sensitivity, comparison->criteria.threshold), 100 * TYPICAL_SHARE)};
    add_finding(verdict, finding);
}

static char *format_amount(const struct budget *budget, double amount)
{
    return budget->is_share ? g_strdup_printf("%.1f%%", 100 * amount) : format_milliseconds(amount);
}

static void judge_budget(struct verdict *verdict, const struct budget *budget)
{
    struct finding finding = {OUTCOME_PASS, "budget", "ok", budget->rule, .related = budget->largest};
    g_autofree char *value = format_amount(budget, budget->value),
                    *margin = format_amount(budget, budget->margin);
    g_autoptr(GString) message = g_string_new(NULL);
    double room = budget->limit - budget->value;

    g_string_printf(message, "%s ± %s of %s time", value, margin, clock_name(verdict));
    if (!budget->matches) {
        finding =
            (struct finding){OUTCOME_INCONCLUSIVE, "budget", .label = "NO MATCH", .subject = budget->rule};
        g_string_assign(message,
                        "The rule matches nothing: the name is wrong, or the function took under 0.1% "
                        "of the time");
    } else if (room <= 0) {
        finding.outcome = OUTCOME_FAIL;
        finding.label = "OVER BUDGET";
    } else if (room < budget->doubt) {
        g_autofree char *doubt = format_amount(budget, budget->doubt);

        finding.outcome = OUTCOME_INCONCLUSIVE;
        finding.label = "INCONCLUSIVE";
        g_string_append_printf(
            message, ", and up to %s more on paths too rare for a snapshot (check a recording)", doubt);
    } else if (room < budget->margin) {
        double more = pow(budget->margin / room, 2);

        finding.outcome = OUTCOME_INCONCLUSIVE;
        finding.label = "INCONCLUSIVE";
        g_string_append_printf(
            message, ", with too few samples to tell it from the limit (about %.0f would do: %.0f runs)",
            more * summary_samples(verdict->new, verdict->clock), ceil(more * verdict->new->runs->len));
    }
    if (budget->matches > 1)
        g_string_append_printf(message, ", in %u functions, most of all", budget->matches);
    else if (budget->matches)
        g_string_append(message, ", in");
    finding.message = g_strdup(message->str);
    add_finding(verdict, finding);
}

static void note_side(struct verdict *verdict, const char *name, const struct summary *summary)
{
    g_autofree char *time = format_milliseconds(summary_whole(summary, verdict->clock));

    g_ptr_array_add(verdict->notes,
                    g_strdup_printf("%s: %u run%s of %s %s time, %.0f samples%s%s", name, summary->runs->len,
                                    summary->runs->len == 1 ? "" : "s", time, clock_name(verdict),
                                    summary_samples(summary, verdict->clock),
                                    *summary->python ? ", Python " : "", summary->python));
}

static double time_asleep(const struct summary *summary)
{
    return MAX(summary_whole(summary, CLOCK_WALL) - summary_whole(summary, CLOCK_CPU), 0);
}

static void note_runner(struct verdict *verdict)
{
    const struct runner *runner = &verdict->comparison->runner;
    double before = time_asleep(verdict->old), after = time_asleep(verdict->new);
    bool is_notable = fabs(log(runner->slowness)) > MAX(NOTABLE_SLOWNESS, 2 * runner->error);
    g_autofree char *seen = g_strdup_printf("The new runner is %s throughout: most functions take %.2f times "
                                            "as long. New CPU times are divided by that%s",
                                            runner->slowness > 1 ? "slower" : "faster", runner->slowness,
                                            runner->slowness > 1 && verdict->budgets && !verdict->absolute
                                                ? "; --absolute would gate on it"
                                                : "");

    g_ptr_array_add(verdict->notes, is_notable
                                        ? g_steal_pointer(&seen)
                                        : g_strdup_printf("New CPU times are divided by %.2f, the change "
                                                          "that most functions share",
                                                          runner->slowness));
    if (MAX(runner->crowding, 1 / runner->crowding) > NOTABLE_CROWDING)
        g_ptr_array_add(
            verdict->notes,
            g_strdup_printf("The %s runs waited much longer for a CPU, so more noise is allowed for",
                            runner->crowding > 1 ? "new" : "old"));
    if (verdict->clock == CLOCK_CPU &&
        after - before > NOTABLE_SLEEP * summary_whole(verdict->old, CLOCK_WALL))
        g_ptr_array_add(
            verdict->notes,
            g_strdup_printf("Time asleep grew from %.2f s to %.2f s a run. --idle compares that too",
                            before / 1000, after / 1000));
}

/* Changes beyond noise come first; then own time decides, as it is where time is spent. */
static double rank(const struct comparison *comparison, const struct compared *function)
{
    double own = fabs(change_growth(&function->change[EXTENT_OWN]));

    for (guint i = 0; i < comparison->regressions->len; i++)
        if (compared_at(comparison, regression_at(comparison, i)->function) == function)
            return comparison->basis + change_growth(&function->change[regression_at(comparison, i)->extent]);
    return own + (comparison_direction(comparison, &function->change[EXTENT_OWN]) ? comparison->basis : 0);
}

static int highest_rank_first(const void *left, const void *right, void *comparison)
{
    const struct compared *a = *(void *const *)left, *b = *(void *const *)right;
    double difference = rank(comparison, b) - rank(comparison, a);

    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a->key, b->key);
}

static void rank_functions(struct verdict *verdict)
{
    const struct comparison *comparison = verdict->comparison;

    for (guint i = 0; i < comparison->functions->len; i++) {
        const struct change *total = &compared_at(comparison, i)->change[EXTENT_TOTAL];

        if (MAX(total->before, total->after) >=
            MIN(SMALLEST_SHOWN, comparison->criteria.min_share) * comparison->basis)
            g_ptr_array_add(verdict->ranked, compared_at(comparison, i));
    }
    g_ptr_array_sort_with_data(verdict->ranked, highest_rank_first, (void *)comparison);
}

static char *make_headline(const struct verdict *verdict)
{
    guint regressions = 0, budgets = 0;

    if (verdict->outcome != OUTCOME_FAIL)
        return g_strdup(verdict->outcome == OUTCOME_PASS ? "PASSED"
                                                         : "INCONCLUSIVE: this is not a clean result");
    for (guint i = 0; i < verdict->findings->len; i++)
        if (finding_at(verdict, i)->outcome == OUTCOME_FAIL)
            *(g_str_equal(finding_at(verdict, i)->kind, "budget") ? &budgets : &regressions) += 1;

    GString *line = g_string_new("FAILED: ");
    if (regressions)
        g_string_append_printf(line, "%u regression%s%s", regressions, regressions > 1 ? "s" : "",
                               budgets ? ", " : "");
    if (budgets)
        g_string_append_printf(line, "%u broken budget%s", budgets, budgets > 1 ? "s" : "");
    return g_string_free(line, FALSE);
}

static void finding_clear(void *finding)
{
    g_free(((struct finding *)finding)->message);
}

void verdict_reach(struct verdict *verdict)
{
    verdict->findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    g_array_set_clear_func(verdict->findings, finding_clear);
    verdict->notes = g_ptr_array_new_with_free_func(g_free);
    verdict->ranked = g_ptr_array_new();
    if (verdict->comparison)
        note_side(verdict, "Old", verdict->old);
    note_side(verdict, "New", verdict->new);
    if (verdict->comparison) {
        note_runner(verdict);
        rank_functions(verdict);
    }
    if (!verdict->budgets)
        return;
    if (verdict->comparison)
        judge_comparison(verdict);
    for (guint i = 0; i < verdict->budgets->len; i++)
        judge_budget(verdict, &g_array_index(verdict->budgets, struct budget, i));
    verdict->headline = make_headline(verdict);
}

void verdict_clear(struct verdict *verdict)
{
    g_free(verdict->headline);
    g_array_unref(verdict->findings);
    g_ptr_array_unref(verdict->notes);
    g_ptr_array_unref(verdict->ranked);
}
