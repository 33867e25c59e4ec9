#include "compare/pairing.h"

#include <math.h>

#include "compare/function_key.h"

/* Smaller functions come and go by chance. */
#define SMALLEST_SHARE 0.0025
#define RENAMED_WITHIN 1.5 /* times the size */

enum {
    MOST_CANDIDATES = 1000
};

struct candidate {
    uint32_t function;
    const char *key, *place;
    double share;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return (a->share < b->share) - (a->share > b->share);
}

static GArray *list_unpaired(const struct summary *summary, const uint32_t *partners, enum clock_kind clock)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    double basis = summary_basis(summary, clock);

    for (uint32_t i = 0; i < summary->functions->len && basis > 0; i++) {
        const char *key = summary_function(summary, i)->key;
        double share = partners[i] == NO_FUNCTION ? summary_mean(summary, i, clock, EXTENT_TOTAL) / basis : 0;

        if (share >= SMALLEST_SHARE)
            g_array_append_val(list,
                               ((struct candidate){i, key, key + function_key_name_length(key), share}));
    }
    g_array_sort(list, heaviest_first);
    return g_array_set_size(list, MIN(list->len, MOST_CANDIDATES));
}

typedef bool likeness(const struct pairing *pairing, const struct candidate *old,
                      const struct candidate *new);

static bool has_moved(G_GNUC_UNUSED const struct pairing *pairing, const struct candidate *old,
                      const struct candidate *new)
{
    return old->place - old->key == new->place - new->key &&
           !memcmp(old->key, new->key, old->place - old->key);
}

static bool was_renamed(const struct pairing *pairing, const struct candidate *old,
                        const struct candidate *new)
{
    uint32_t caller = pairing->old_callers[old->function];

    if (!*old->place || !g_str_equal(old->place, new->place) ||
        fabs(log(new->share / old->share)) > log(RENAMED_WITHIN))
        return false;
    return caller != NO_FUNCTION && summary_has_call(pairing->new, pairing->new_of[caller], new->function);
}

static void pair_alike(struct pairing *pairing, const GArray *removed, const GArray *added, likeness *alike)
{
    for (guint i = 0; i < added->len; i++) {
        const struct candidate *new = &g_array_index(added, struct candidate, i), *best = NULL;

        for (guint j = 0; j < removed->len && pairing->old_of[new->function] == NO_FUNCTION; j++) {
            const struct candidate *old = &g_array_index(removed, struct candidate, j);

            if (pairing->new_of[old->function] == NO_FUNCTION && alike(pairing, old, new) &&
                (!best || fabs(old->share - new->share) < fabs(best->share - new->share)))
                best = old;
        }
        if (best) {
            pairing->old_of[new->function] = best->function;
            pairing->new_of[best->function] = new->function;
        }
    }
}

static uint32_t *find_all(const struct summary *these, const struct summary *among)
{
    uint32_t *found = g_new0(uint32_t, these->functions->len + 1);

    for (uint32_t i = 0; i < these->functions->len; i++)
        found[i] = summary_find(among, summary_function(these, i)->key);
    return found;
}

struct pairing pairing_new(const struct summary *old, const struct summary *new, enum clock_kind clock)
{
    struct pairing pairing = {old,
                              new,
                              find_all(new, old),
                              find_all(old, new),
                              summary_main_callers(old),
                              summary_main_callers(new)};
    g_autoptr(GArray) removed = list_unpaired(old, pairing.new_of, clock);
    g_autoptr(GArray) added = list_unpaired(new, pairing.old_of, clock);

    pair_alike(&pairing, removed, added, has_moved);
    pair_alike(&pairing, removed, added, was_renamed);
    return pairing;
}

void pairing_clear(struct pairing *pairing)
{
    g_free(pairing->old_of);
    g_free(pairing->new_of);
    g_free(pairing->old_callers);
    g_free(pairing->new_callers);
}

/* Main callers can form a ring, hence the limit. */
static uint32_t paired_caller(const uint32_t *callers, const uint32_t *partners, uint32_t function)
{
    for (int depth = 0; depth < MAX_TREE_DEPTH && function != NO_FUNCTION; depth++) {
        if (partners[function] != NO_FUNCTION)
            return function;
        function = callers[function];
    }
    return NO_FUNCTION;
}

uint32_t pairing_heir_of_removed(const struct pairing *pairing, uint32_t old_function)
{
    uint32_t caller = paired_caller(pairing->old_callers, pairing->new_of, old_function);

    return caller == NO_FUNCTION ? NO_FUNCTION : pairing->new_of[caller];
}

uint32_t pairing_host_of_new(const struct pairing *pairing, uint32_t new_function)
{
    return paired_caller(pairing->new_callers, pairing->old_of, new_function);
}
