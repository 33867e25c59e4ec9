/* A limit on the time spent in the functions that match a pattern. */
#pragma once

#include "compare/summary.h"

struct budget {
    char *rule;    /* as written, safe to print */
    char *pattern; /* with * and ?, for a function's key, its name, or the last part of its name */
    bool is_share; /* of the whole; otherwise `limit` and `value` are milliseconds */
    double limit;
    /* Set by budget_measure(). */
    uint32_t matches;
    const char *largest;  /* the key of the largest match */
    double value, margin; /* the half-width of a 95% interval */
    double doubt;         /* what calls that the summary cannot place may add */
};

/* A stack with several matches counts once. Where a summary lacks the rare paths, each function's main
 * callers stand in for them. */
void budget_measure(struct budget *budget, const struct summary *summary, enum clock_kind clock);

void budget_clear(struct budget *budget);
