#include "compare/statistics.h"

#include <math.h>

#define PRIOR_FREEDOM 3.0 /* the typical variance counts as much as this many runs */
#define ROUNDING_VARIANCE (1.0 / 12)
#define LEAST_DISPERSION 0.02
#define USUAL_DISPERSION 0.05
#define UNKNOWN_DISPERSION 0.1 /* with one run */
#define OUTLIER 6.0            /* times the usual variance */

enum {
    ENOUGH_SAMPLES = 10, /* in a run, for a function to say anything of the dispersion */
    BISECTIONS = 40,
};

/* Wallace's approximation, which maps t to a normal variable. */
static double wallace_factor(double freedom)
{
    return (8 * freedom + 1) / (8 * freedom + 3);
}

double student_limit(double chance, double freedom)
{
    double low = 0, high = 10;

    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;

        *(erfc(middle / M_SQRT2) / 2 > chance ? &low : &high) = middle;
    }
    return sqrt(freedom * expm1(pow(high / wallace_factor(freedom), 2) / freedom));
}

/* The mean, and the variance between runs. */
static struct estimate spread_of(const double *series, uint32_t count)
{
    struct estimate spread = {0};

    for (uint32_t i = 0; i < count; i++)
        spread.mean += series[i] / count;
    for (uint32_t i = 0; i < count && count > 1; i++)
        spread.variance += (series[i] - spread.mean) * (series[i] - spread.mean) / (count - 1);
    return spread;
}

static struct estimate spread_of_function(const struct side *side, uint32_t function, enum extent extent)
{
    double series[MAX_RUNS];

    side_add_times(side, function, extent, memset(series, 0, side->runs * sizeof *series));
    return spread_of(series, side->runs);
}

static double run_variance(const struct side *side, double mean, double dispersion)
{
    return side->grain * mean + dispersion * dispersion * mean * mean + ROUNDING_VARIANCE;
}

/* A weighted mean of the functions' excess variances, in which no erratic function counts for much. */
static double measure_dispersion(const struct side *side, double guess)
{
    double sum = 0, weights = 0;

    for (uint32_t function = 0; function < side->summary->functions->len; function++) {
        struct estimate spread = spread_of_function(side, function, EXTENT_OWN);
        double usual = run_variance(side, spread.mean, guess), square = spread.mean * spread.mean;

        if (spread.mean <= ENOUGH_SAMPLES * side->grain)
            continue;

        double weight = pow(square / usual, 2);
        sum += weight * (MIN(spread.variance, OUTLIER * usual) - run_variance(side, spread.mean, 0)) / square;
        weights += weight;
    }
    return weights > 0 ? sqrt(MAX(sum / weights, LEAST_DISPERSION * LEAST_DISPERSION)) : guess;
}

struct side side_new(const struct summary *summary, enum clock_kind clock, double slowness)
{
    struct side side = {summary, clock, summary->runs->len, g_new(double, summary->runs->len),
                        .dispersion = UNKNOWN_DISPERSION};
    double cpu = summary_whole(summary, CLOCK_CPU);

    for (uint32_t run = 0; run < side.runs; run++) {
        double own = summary_run(summary, run)->time[CLOCK_CPU];

        side.scales[run] = (own > 0 ? cpu / own : 1) / slowness;
    }
    side.grain = side.runs * summary_whole(summary, clock) / MAX(summary_samples(summary, clock), 1);
    side.grain /= clock == CLOCK_CPU ? slowness : 1;
    if (side.runs > 1)
        side.dispersion = measure_dispersion(&side, measure_dispersion(&side, USUAL_DISPERSION));
    return side;
}

void side_clear(struct side *side)
{
    g_clear_pointer(&side->scales, g_free);
}

void side_add_times(const struct side *side, uint32_t function, enum extent extent, double *series)
{
    for (uint32_t run = 0; function != NO_FUNCTION && run < side->runs; run++) {
        const struct summary_times *times = &summary_function(side->summary, function)->runs[run];
        double cpu = times->time[CLOCK_CPU][extent];

        series[run] += cpu * side->scales[run] + MAX(times->time[side->clock][extent] - cpu, 0);
    }
}

double side_freedom(const struct side *side)
{
    return PRIOR_FREEDOM + side->runs - 1;
}

static struct estimate moderate(const struct side *side, struct estimate spread, double dispersion)
{
    double blend =
        (PRIOR_FREEDOM * run_variance(side, spread.mean, dispersion) + (side->runs - 1) * spread.variance) /
        side_freedom(side);

    return (struct estimate){spread.mean, MAX(blend, run_variance(side, spread.mean, 0)) / side->runs};
}

struct estimate side_estimate(const struct side *side, const double *series)
{
    return moderate(side, spread_of(series, side->runs), side->dispersion);
}

struct estimate side_estimate_function(const struct side *side, uint32_t function, enum extent extent)
{
    return moderate(side, spread_of_function(side, function, extent), side->dispersion);
}

double side_typical_variance(const struct side *side, double mean)
{
    return run_variance(side, mean, side->dispersion) / side->runs;
}

struct estimate side_estimate_whole(const struct side *side)
{
    double series[MAX_RUNS];

    for (uint32_t run = 0; run < side->runs; run++)
        series[run] = summary_run(side->summary, run)->time[side->clock];
    return moderate(side, spread_of(series, side->runs),
                    side->runs > 1 ? USUAL_DISPERSION : UNKNOWN_DISPERSION);
}
