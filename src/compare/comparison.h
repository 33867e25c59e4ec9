/* What changed between two summaries, and which changes are regressions. docs/ci.md has the method. */
#pragma once

#include "compare/runner.h"

/* Sensitivity is stated for a function with this share of the time. */
#define TYPICAL_SHARE 0.1

struct criteria {
    enum clock_kind clock;
    double threshold; /* a regression adds this share of the function's time... */
    double min_share; /* ...and this share of the program's */
};

/* Milliseconds a run, at the old runner's speed. */
struct change {
    double before, after, error;
    double limit; /* in errors: what noise alone does not reach, though many functions are compared */
};

enum fate {
    FATE_KEPT,
    FATE_NEW,
    FATE_REMOVED,
    FATE_MOVED, /* or renamed */
};

struct compared {
    const char *key, *old_key;
    enum fate fate;
    /* `before` includes time that only came here from functions next to it, by a change in the code's shape.
     */
    struct change change[EXTENTS];
};

struct regression {
    uint32_t function;
    enum extent extent;
    GPtrArray *path; /* keys, outermost first, ending in the function's own */
    bool path_is_whole;
};

struct comparison {
    struct criteria criteria;
    struct pairing pairing;
    struct runner runner;
    struct change whole;      /* of the program, as measured */
    GArray *functions;        /* struct compared: those of the new summary, by index, then those removed */
    GArray *regressions;      /* struct regression, the largest first */
    double basis;             /* what `min_share` is a share of */
    double freedom, interval; /* the half-width of a 95% interval, in errors */
    double sensitivity;       /* the growth of a typical function that would probably be caught */
    double wanted_sensitivity;
    double runs_needed; /* on each side, to reach that; 0 if it is reached, infinite if no number would do */
};

/* Borrows the summaries. */
struct comparison *comparison_new(const struct summary *old, const struct summary *new,
                                  const struct criteria *criteria);
void comparison_free(struct comparison *comparison);
typedef struct comparison Comparison;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

#define compared_at(comparison, index) (&g_array_index((comparison)->functions, struct compared, index))
#define regression_at(comparison, index) (&g_array_index((comparison)->regressions, struct regression, index))

static inline double change_growth(const struct change *change)
{
    return change->after - change->before;
}

/* 1 if it grew by enough and beyond noise, -1 if it shrank so, else 0. */
int comparison_direction(const struct comparison *comparison, const struct change *change);

/* Fills `regressions`: of all the functions that grew, those where the time was added. */
void comparison_blame(struct comparison *comparison);
