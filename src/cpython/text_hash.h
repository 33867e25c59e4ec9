/* hash() of an ASCII str, as CPython computes it from 3.11: SipHash-1-3 with the process's own secret. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hash_secret {
    uint64_t key[2]; /* the start of _Py_HashSecret */
    bool is_proven;  /* it gives a hash that the interpreter has stored */
};

uint64_t text_hash(const struct hash_secret *secret, const char *ascii);
