/* The noise in a summary's times, and Student's distribution. */
#pragma once

#include "compare/summary.h"

/* What a t statistic exceeds with this chance, which is at most a half. */
double student_limit(double chance, double freedom);

/* A mean over the runs, and the variance of that mean. */
struct estimate {
    double mean, variance;
};

/* A summary, with its runs brought to one speed. */
struct side {
    const struct summary *summary;
    enum clock_kind clock;
    uint32_t runs;
    double *scales;    /* of each run's CPU time; time asleep is left as it is */
    double grain;      /* the time of one sample */
    double dispersion; /* how much a typical function varies between runs, beyond sampling, as a share */
};

/* CPU times are divided by `slowness`. */
struct side side_new(const struct summary *summary, enum clock_kind clock, double slowness);
void side_clear(struct side *side);

/* Adds the time of a function in each run to `series`. NO_FUNCTION has none. */
void side_add_times(const struct side *side, uint32_t function, enum extent extent, double *series);

/* A handful of runs says little of a variance, so the one seen is blended with the typical one. */
struct estimate side_estimate(const struct side *side, const double *series);
struct estimate side_estimate_function(const struct side *side, uint32_t function, enum extent extent);

/* The variance that a mean of this size typically has. */
double side_typical_variance(const struct side *side, double mean);

/* The degrees of freedom of its estimates. */
double side_freedom(const struct side *side);

/* The time of the whole program, as it was measured. */
struct estimate side_estimate_whole(const struct side *side);
