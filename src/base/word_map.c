#include "base/word_map.h"

#include <string.h>

void word_map_init(struct word_map *map, GDestroyNotify free_value)
{
    map->table = g_hash_table_new_full(hash_of_pair, NULL, NULL, free_value);
    map->slots = g_new0(struct word_map_slot, 1 << WORD_MAP_SLOT_BITS);
}

void word_map_destroy(struct word_map *map)
{
    g_hash_table_unref(map->table);
    g_free(map->slots);
}

void word_map_insert(struct word_map *map, uint64_t key, uint64_t value)
{
    g_hash_table_insert(map->table, (void *)key, (void *)value);
    *word_map_slot(map, key) = (struct word_map_slot){key, value};
}

void word_map_steal(struct word_map *map, uint64_t key)
{
    g_hash_table_steal(map->table, (void *)key);
    word_map_slot(map, key)->value = 0;
}

void word_map_remove_all(struct word_map *map)
{
    if (!g_hash_table_size(map->table))
        return;
    g_hash_table_remove_all(map->table);
    memset(map->slots, 0, sizeof *map->slots << WORD_MAP_SLOT_BITS);
}
