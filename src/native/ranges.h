/* Address ranges, each with a number: added in any order, sorted once, then searched. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t item;
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t item);
void ranges_sort(GArray *ranges);

/* Of those that hold the address, the one that starts last; among equals, the highest item. NULL if none. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);
