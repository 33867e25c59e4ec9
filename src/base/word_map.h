/* A GHashTable from words to words, behind a flat array of recent answers.
 *
 * The processor's caches are cold on each tick, and a look-up in the table waits for memory three times in a
 * row. A slot of the array can be prefetched, so the look-ups of a whole stack wait once, together. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/hash.h"

enum {
    WORD_MAP_SLOT_BITS = 12
};

struct word_map {
    GHashTable *table;
    struct word_map_slot {
        uint64_t key, value; /* the value is 0 in an empty one */
    } * slots;
};

void word_map_init(struct word_map *map, GDestroyNotify free_value);
void word_map_destroy(struct word_map *map);

/* A value is never 0. word_map_steal() does not free it. */
void word_map_insert(struct word_map *map, uint64_t key, uint64_t value);
void word_map_steal(struct word_map *map, uint64_t key);
void word_map_remove_all(struct word_map *map);

static inline struct word_map_slot *word_map_slot(const struct word_map *map, uint64_t key)
{
    return &map->slots[hash_mix(0, key) >> (64 - WORD_MAP_SLOT_BITS)];
}

/* 0 if absent. */
static inline uint64_t word_map_get(struct word_map *map, uint64_t key)
{
    struct word_map_slot *slot = word_map_slot(map, key);

    if (slot->key != key || !slot->value)
        *slot = (struct word_map_slot){key, (uint64_t)g_hash_table_lookup(map->table, (void *)key)};
    return slot->value;
}
