#pragma once

#include <stdint.h>

/* Folds a word into a hash. The high half of the result is the better one. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + (hash >> 29);
}
