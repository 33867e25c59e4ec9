/* How often each entry of a catalog was sampled: since the start, and in each of the last slices of time. */
#pragma once

#include "top/batch.h"
#include "top/catalog.h"

enum {
    SLICES = 10
};

struct count {
    uint32_t entry;
    uint64_t samples;
};

struct slice {
    GArray *counts;
    struct span span;
};

/* Of one thread. */
struct presence {
    uint64_t round; /* the last in which it was sampled; 0 for none */
    uint32_t entry; /* of its last sample */
    bool has_stirred;
};

struct ledger {
    struct catalog *catalog;
    GArray *totals;              /* uint64_t by entry */
    GArray *presences;           /* by thread */
    struct slice slices[SLICES]; /* the newest last */
    struct span whole;
    uint64_t round; /* counts the batches that had samples */
    struct run_facts facts;
    bool is_recording; /* then the slices cover all of it, unless it has no times */
    GArray *positions; /* its own: where each entry may be in the newest slice */
};

/* Takes a reference to the catalog. */
struct ledger *ledger_new(struct catalog *catalog);
struct ledger *ledger_copy(const struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* Adds to the totals and the newest slice. */
void ledger_count(struct ledger *ledger, uint32_t entry, uint64_t samples);
void ledger_next_slice(struct ledger *ledger);

/* A ledger with a new catalog of at most about `size` bytes. The heaviest and the recent stacks stay as they
 * are. Others become [rare stacks], above their innermost frame while there is room; threads that ended long
 * ago become one. `moved` gets the new id of each entry that has samples. */
struct ledger *ledger_trim(const struct ledger *ledger, size_t size, uint32_t *moved);

#define ledger_presence(ledger, thread) (&g_array_index((ledger)->presences, struct presence, thread))
