/* A process and its descendants under sampling: who joins, who leaves, and who could not be read. */
#pragma once

#include "subject.h"

struct family {
    GPtrArray *subjects; /* each after its parent */
    bool any_observed;
    GError *failure;      /* until then, the most telling reason why not */
    GHashTable *left_out; /* the ids of processes that seem to run Python, but were not read */
    GError *left_out_because;
    /* Its own. */
    struct sampling *sampling;
    struct subject *root; /* NULL once it has ended */
    bool launched;
    GHashTable *members, *passed_over; /* process ids */
    GArray *children;
    int64_t audit_due;
};

/* A process that we `launched` may take any time to become Python, or to start one. Of another, it or a
 * descendant must be Python now. */
struct family *family_new(struct sampling *sampling, int pid, bool launched, GError **error);
void family_free(struct family *family);

/* Samples every member, and admits new ones. False once a launched command has ended; of another target,
 * once neither it nor any Python among its descendants is left. */
bool family_tick(struct family *family, int64_t now);

void family_for_each(const struct family *family, void (*visit)(struct subject *subject));
