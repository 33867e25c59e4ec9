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

static inline guint hash_of_pair(const void *key)
{
    return hash_mix(0, (uintptr_t)key) >> 32;
}
