#pragma once

#include <stdint.h>

/* For sorting 64-bit words, or structs by the one that they begin with. */
static inline int order_words(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}
