#pragma once

#include <glib.h>
#include <stdint.h>

/* Folds a word into a hash. The high half of the result is the better one. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + (hash >> 29);
}

/* For hash tables whose key is two 32-bit numbers, held in the pointer itself. */
static inline void *hash_pair(uint32_t first, uint32_t second)
{
    return GSIZE_TO_POINTER((uint64_t)first << 32 | second);
}

/* It suits any other word too. */
static inline guint hash_of_pair(const void *key)
{
    return hash_mix(0, (uintptr_t)key) >> 32;
}

/* For an array with a table of its items' indexes, each plus 1. UINT32_MAX if `key` has none. */
static inline uint32_t hash_find_index(GHashTable *indexes, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(indexes, key)) - 1;
}

/* The same, but a new key gets `item` appended. */
static inline uint32_t hash_intern_index(GHashTable *indexes, void *key, GArray *items, const void *item)
{
    uint32_t index = hash_find_index(indexes, key);

    if (index != UINT32_MAX)
        return index;
    g_hash_table_insert(indexes, key, GUINT_TO_POINTER(g_array_append_vals(items, item, 1)->len));
    return items->len - 1;
}
