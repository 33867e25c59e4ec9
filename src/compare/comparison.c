#include "compare/comparison.h"

#include <math.h>

#include "base/cleanup.h"
#include "compare/statistics.h"
#include "profile/frame.h"

/* Shared among all the tests of a comparison. The real rate is far lower, as errors are never taken for less
 * than those of sampling, and a change must be large as well. */
#define FALSE_ALARMS 0.05
#define WHOLE_FALSE_ALARMS 0.005
#define LEAST_WEIGHT 1e-4
#define GC_SCATTER 0.05
#define CROWDED_GC_SCATTER 0.1
#define GC_UNEVENNESS 0.5   /* it was seen to slow half as much again as its runner */
#define CROWDED_CALLS 0.005 /* of the basis */
#define SAME_CROWDING 0.2
#define SMALLEST_MOVE 0.0025 /* of the basis; smaller functions come and go by chance */
#define LIKELY 0.84          /* errors past the limit at which 4 changes of 5 are caught */
#define WANTED_SENSITIVITY 3 /* thresholds */
#define FINEST_THRESHOLD 0.01

struct work {
    struct comparison *comparison;
    struct side old, new;
};

static void work_clear(struct work *work)
{
    side_clear(&work->old);
    side_clear(&work->new);
}

/* A function helps to measure the runner, so an error in that which is small beside its own cancels out.
 * More runs do nothing against the scatter between machines. */
static double error_of(const struct runner *runner, double before, double run_variance)
{
    double of_runner = pow(before * runner->error, 2);

    return sqrt(run_variance + of_runner * of_runner / (run_variance + of_runner) +
                pow(before * runner->scatter, 2));
}

/* The collector waits for memory, which it shares with every neighbour. If one side had to share its CPUs
 * more than the other, that changes further, and so does the cost of system calls, which any function may
 * make. */
static double neighbour_variance(const struct comparison *comparison, const char *key, double before)
{
    double mismatch = CLAMP(fabs(log(comparison->runner.crowding)) - SAME_CROWDING, 0, 1);

    if (!g_strcmp0(key, MARKER_GC))
        return pow((GC_SCATTER + CROWDED_GC_SCATTER * mismatch +
                    GC_UNEVENNESS * fabs(log(comparison->runner.slowness))) *
                       before,
                   2);
    return pow(CROWDED_CALLS * mismatch * comparison->basis, 2);
}

static void add_function(struct work *work, uint32_t old, uint32_t new)
{
    const char *old_key = old == NO_FUNCTION ? NULL : summary_function(work->old.summary, old)->key;
    const char *key = new == NO_FUNCTION ? NULL : summary_function(work->new.summary, new)->key;
    struct compared compared = {key ?: old_key, old_key, .fate = old_key ? FATE_REMOVED : FATE_NEW};

    if (key && old_key)
        compared.fate = g_str_equal(key, old_key) ? FATE_KEPT : FATE_MOVED;
    for (int extent = 0; extent < EXTENTS; extent++) {
        struct estimate before = side_estimate_function(&work->old, old, extent);
        struct estimate after = side_estimate_function(&work->new, new, extent);
        double of_neighbours = neighbour_variance(work->comparison, compared.key, before.mean);

        compared.change[extent] =
            (struct change){before.mean, after.mean,
                            .error = error_of(&work->comparison->runner, before.mean,
                                              before.variance + after.variance + of_neighbours)};
    }
    g_array_append_val(work->comparison->functions, compared);
}

/* Moves up to `*spare` into the time before, as far as that explains the growth. */
static void inherit(const struct work *work, struct change *change, double *spare)
{
    double moved = CLAMP(change_growth(change), 0, *spare);

    *spare -= moved;
    change->before += moved;
    change->error = hypot(
        change->error, error_of(&work->comparison->runner, moved, side_typical_variance(&work->old, moved)));
}

static void follow_into_new(const struct work *work, uint32_t function, uint32_t host, double *spare)
{
    const struct comparison *comparison = work->comparison;
    struct change *changes = compared_at(comparison, function)->change;
    const struct change *around = &compared_at(comparison, host)->change[EXTENT_TOTAL];
    double was_there = MAX(changes[EXTENT_TOTAL].after - MAX(change_growth(around), 0), 0);

    inherit(work, &changes[EXTENT_OWN], &spare[host]);
    inherit(work, &changes[EXTENT_TOTAL], &was_there);
    changes[EXTENT_TOTAL].error =
        hypot(changes[EXTENT_TOTAL].error, around->before * comparison->runner.error);
}

/* Extracting, inlining or replacing a function moves time, and adds none. What a caller has lost, itself or
 * with functions that are gone, may turn up in its new callees; what is left may turn up in the caller. */
static void follow_moved_time(const struct work *work)
{
    const struct comparison *comparison = work->comparison;
    const struct pairing *pairing = &comparison->pairing;
    uint32_t count = pairing->new->functions->len, caller;
    g_autofree double *spare = g_new0(double, count + 1);
    double smallest = SMALLEST_MOVE * comparison->basis;

    for (uint32_t i = 0; i < pairing->old->functions->len; i++) {
        double own = summary_mean(pairing->old, i, comparison->criteria.clock, EXTENT_OWN);

        if (pairing->new_of[i] == NO_FUNCTION && own > smallest &&
            (caller = pairing_heir_of_removed(pairing, i)) != NO_FUNCTION)
            spare[caller] += own;
    }
    for (uint32_t i = 0; i < count; i++)
        spare[i] += MAX(-change_growth(&compared_at(comparison, i)->change[EXTENT_OWN]), 0);
    for (uint32_t i = 0; i < count; i++)
        if (pairing->old_of[i] == NO_FUNCTION &&
            compared_at(comparison, i)->change[EXTENT_TOTAL].after > smallest &&
            (caller = pairing_host_of_new(pairing, i)) != NO_FUNCTION)
            follow_into_new(work, i, caller, spare);
    for (uint32_t i = 0; i < count; i++)
        if (spare[i] > 0 && change_growth(&compared_at(comparison, i)->change[EXTENT_OWN]) > 0)
            inherit(work, &compared_at(comparison, i)->change[EXTENT_OWN], &spare[i]);
}

static double share_of(const struct comparison *comparison, const struct change *change)
{
    return (change->before + change->after) / 2 / comparison->basis;
}

/* By function: the largest part of its total that is tested anyway, as its own time or a callee's total. */
static double *largest_parts(const struct comparison *comparison)
{
    double *parts = g_new0(double, comparison->functions->len + 1);
    const struct summary *summary = comparison->pairing.new;

    for (uint32_t i = 0; i < comparison->functions->len; i++)
        parts[i] = compared_at(comparison, i)->change[EXTENT_OWN].after;
    for (uint32_t i = 0; i < summary->calls->len; i++) {
        const struct summary_call *call = summary_call(summary, i);
        double time = call->time / summary->runs->len / comparison->runner.slowness;

        parts[call->caller] = MAX(parts[call->caller], time);
    }
    return parts;
}

static double weight_of(const struct comparison *comparison, const struct change *change)
{
    double share = share_of(comparison, change);

    return share < comparison->criteria.min_share / 2 ? 0 : MIN(share, TYPICAL_SHARE);
}

/* Bonferroni's correction, weighted: a function gets of the chance of a false alarm what it has of the time.
 * Returns the limit of a typical function. */
static double set_limits(struct comparison *comparison)
{
    g_autofree double *parts = largest_parts(comparison);
    double weights = 0;

    for (uint32_t i = 0; i < comparison->functions->len; i++) {
        const struct change *changes = compared_at(comparison, i)->change;

        weights += weight_of(comparison, &changes[EXTENT_OWN]);
        if (parts[i] < changes[EXTENT_TOTAL].after)
            weights +=
                weight_of(comparison, &changes[EXTENT_TOTAL]) * (1 - parts[i] / changes[EXTENT_TOTAL].after);
    }

    double chance = FALSE_ALARMS / MAX(weights, 1);
    double strictest = student_limit(chance * LEAST_WEIGHT, comparison->freedom);

    for (uint32_t i = 0; i < comparison->functions->len; i++)
        for (int extent = 0; extent < EXTENTS; extent++) {
            struct change *change = &compared_at(comparison, i)->change[extent];
            double weight = weight_of(comparison, change);

            change->limit =
                weight > LEAST_WEIGHT ? student_limit(chance * weight, comparison->freedom) : strictest;
        }
    return student_limit(chance * TYPICAL_SHARE, comparison->freedom);
}

/* The variance from the runs falls as 1 / runs. That of the runner's speed comes from them too. */
static void measure_sensitivity(const struct work *work, double limit)
{
    struct comparison *comparison = work->comparison;
    double time = TYPICAL_SHARE * comparison->basis, errors = limit + LIKELY;
    double wanted = WANTED_SENSITIVITY * MAX(comparison->criteria.threshold, FINEST_THRESHOLD);
    double old = side_typical_variance(&work->old, time), new = side_typical_variance(&work->new, time);
    double error = error_of(&comparison->runner, time, old + new + neighbour_variance(comparison, "", time));
    double lasting = pow(comparison->runner.scatter * time, 2) + neighbour_variance(comparison, "", time);
    double room = pow(wanted * time / errors, 2) - lasting;
    double of_one_run =
        (old * work->old.runs + new * work->new.runs) / (old + new) * (error * error - lasting);

    comparison->sensitivity = errors * error / time;
    comparison->wanted_sensitivity = wanted;
    if (comparison->sensitivity > wanted)
        comparison->runs_needed = room > 0 ? ceil(of_one_run / room) : INFINITY;
}

static void compare_wholes(const struct work *work)
{
    struct estimate before = side_estimate_whole(&work->old), after = side_estimate_whole(&work->new);

    work->comparison->whole = (struct change){before.mean, after.mean, sqrt(before.variance + after.variance),
                                              student_limit(WHOLE_FALSE_ALARMS, work->comparison->freedom)};
}

static void regression_clear(void *regression)
{
    g_ptr_array_unref(((struct regression *)regression)->path);
}

struct comparison *comparison_new(const struct summary *old, const struct summary *new,
                                  const struct criteria *criteria)
{
    struct comparison *comparison = g_new0(struct comparison, 1);

    comparison->criteria = *criteria;
    comparison->pairing = pairing_new(old, new, criteria->clock);
    comparison->runner = runner_estimate(&comparison->pairing);
    comparison->functions = g_array_new(FALSE, FALSE, sizeof(struct compared));
    comparison->regressions = g_array_new(FALSE, FALSE, sizeof(struct regression));
    g_array_set_clear_func(comparison->regressions, regression_clear);

    CLEANUP(work_clear)
    struct work work = {comparison, side_new(old, criteria->clock, 1),
                        side_new(new, criteria->clock, comparison->runner.slowness)};

    comparison->basis = MAX(summary_basis(old, criteria->clock), 1);
    comparison->freedom = side_freedom(&work.old) + side_freedom(&work.new);
    comparison->interval = student_limit(0.025, comparison->freedom);
    for (uint32_t i = 0; i < new->functions->len; i++)
        add_function(&work, comparison->pairing.old_of[i], i);
    for (uint32_t i = 0; i < old->functions->len; i++)
        if (comparison->pairing.new_of[i] == NO_FUNCTION)
            add_function(&work, i, NO_FUNCTION);
    follow_moved_time(&work);
    measure_sensitivity(&work, set_limits(comparison));
    compare_wholes(&work);
    comparison_blame(comparison);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    pairing_clear(&comparison->pairing);
    g_array_unref(comparison->functions);
    g_array_unref(comparison->regressions);
    g_free(comparison);
}

int comparison_direction(const struct comparison *comparison, const struct change *change)
{
    double size = fabs(change_growth(change));

    if (size <= change->limit * change->error ||
        size < comparison->criteria.threshold * MIN(change->before, change->after) ||
        size < comparison->criteria.min_share * comparison->basis)
        return 0;
    return change->after > change->before ? 1 : -1;
}
