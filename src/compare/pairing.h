/* Which function of one summary is which of another. */
#pragma once

#include "compare/summary.h"

struct pairing {
    const struct summary *old, *new;
    uint32_t *old_of,
        *new_of; /* by function of the other side; NO_FUNCTION for one that is new, or removed */
    uint32_t *old_callers, *new_callers; /* the main ones */
};

/* By key; then by name, for one that has moved to another file; then by file, caller and size, for one that
 * was renamed. */
struct pairing pairing_new(const struct summary *old, const struct summary *new, enum clock_kind clock);
void pairing_clear(struct pairing *pairing);

/* The nearest caller that both sides have, as a function of the new one, or NO_FUNCTION. */
uint32_t pairing_heir_of_removed(const struct pairing *pairing, uint32_t old_function);
uint32_t pairing_host_of_new(const struct pairing *pairing, uint32_t new_function);
