/* Address ranges in the order that a JIT announced them. Where they overlap, the later one holds.
 * Adding and finding take constant time, so a long list can keep growing between samples. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct announcement {
    uint64_t start, size;
    void *what;
    uint32_t older; /* the list's own */
};

struct announced;

struct announced *announced_new(void);
void announced_free(struct announced *list);

void announced_add(struct announced *list, uint64_t start, uint64_t size, void *what);

/* The latest that holds `address`, or NULL. Valid until the next addition. */
const struct announcement *announced_find(const struct announced *list, uint64_t address);

/* The same among those that pass a test. One that a later range covers wholly may be forgotten. */
typedef bool announcement_test(const struct announcement *announcement, const void *data);
const struct announcement *announced_find_such(const struct announced *list, uint64_t address,
                                               announcement_test *test, const void *data);
