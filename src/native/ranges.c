#include "native/ranges.h"

enum {
    MAX_NESTED = 32 /* ranges inside another, that a search steps back over */
};

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t item)
{
    g_array_append_vals(ranges, &(struct range){start, end, item}, 1);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->item < b->item ? -1 : a->item > b->item;
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_ranges);
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    const struct range *all = (const void *)ranges->data;
    size_t after = 0;

    for (size_t high = ranges->len; after < high;) {
        size_t middle = (after + high) / 2;

        if (all[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= MIN(after, MAX_NESTED); back++)
        if (address < all[after - back].end)
            return &all[after - back];
    return NULL;
}
