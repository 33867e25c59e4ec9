#include "jit/announced.h"

#include "base/hash.h"

/* A range is filed under the cell that it starts in, on the finest grid whose cells are as big as it is.
 * So those that hold an address start in its own cell or in the one before. */
enum {
    FINEST_SHIFT = 10,
    SHIFT_STEP = 4,
    GRIDS = 10,
    MAX_CHAIN = 2 << FINEST_SHIFT, /* more in one cell must overlap, and the oldest are forgotten */
};

struct announced {
    GArray *all;
    GHashTable *newest[GRIDS]; /* from a cell to a position in `all`, plus 1 */
};

static guint hash_cell(const void *key)
{
    return hash_mix(0, (uint64_t)key) >> 32;
}

struct announced *announced_new(void)
{
    struct announced *list = g_new0(struct announced, 1);

    list->all = g_array_new(FALSE, FALSE, sizeof(struct announcement));
    return list;
}

void announced_free(struct announced *list)
{
    for (int grid = 0; grid < GRIDS; grid++)
        g_clear_pointer(&list->newest[grid], g_hash_table_unref);
    g_array_unref(list->all);
    g_free(list);
}

static int shift_of(int grid)
{
    return FINEST_SHIFT + grid * SHIFT_STEP;
}

static struct announcement *at(const struct announced *list, uint32_t position)
{
    return &g_array_index(list->all, struct announcement, position - 1);
}

static uint32_t newest_in(const struct announced *list, int grid, uint64_t cell)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(list->newest[grid], (void *)cell));
}

/* Those that the new range hides leave the chain, which would else grow with each reuse of an address. */
static void unlink_hidden(const struct announced *list, struct announcement *added)
{
    uint32_t *link = &added->older;

    for (int i = 0; *link && i < MAX_CHAIN; i++) {
        struct announcement *old = at(list, *link);

        if (old->start >= added->start && old->start + old->size <= added->start + added->size)
            *link = old->older;
        else
            link = &old->older;
    }
    *link = 0;
}

void announced_add(struct announced *list, uint64_t start, uint64_t size, void *what)
{
    int grid = 0;

    while (grid < GRIDS && size > UINT64_C(1) << shift_of(grid))
        grid++;
    if (!size || grid == GRIDS || start + size < start)
        return;
    if (!list->newest[grid])
        list->newest[grid] = g_hash_table_new(hash_cell, NULL);

    uint64_t cell = start >> shift_of(grid);
    struct announcement added = {start, size, what, newest_in(list, grid, cell)};
    unlink_hidden(list, &added);
    g_array_append_val(list->all, added);
    g_hash_table_insert(list->newest[grid], (void *)cell, GUINT_TO_POINTER(list->all->len));
}

const struct announcement *announced_find_such(const struct announced *list, uint64_t address,
                                               announcement_test *test, const void *data)
{
    uint32_t best = 0;

    for (int grid = 0; grid < GRIDS; grid++)
        for (uint64_t back = 0; back < 2 && list->newest[grid]; back++)
            for (uint32_t i = newest_in(list, grid, (address >> shift_of(grid)) - back); i > best;
                 i = at(list, i)->older)
                if (address - at(list, i)->start < at(list, i)->size && (!test || test(at(list, i), data)))
                    best = i;
    return best ? at(list, best) : NULL;
}

const struct announcement *announced_find(const struct announced *list, uint64_t address)
{
    return announced_find_such(list, address, NULL, NULL);
}
