#include "cpython/text_hash.h"

#include <string.h>

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static void mix(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

uint64_t text_hash(const struct hash_secret *secret, const char *ascii)
{
    uint64_t v[4] = {secret->key[0] ^ 0x736f6d6570736575, secret->key[1] ^ 0x646f72616e646f6d,
                     secret->key[0] ^ 0x6c7967656e657261, secret->key[1] ^ 0x7465646279746573};
    size_t length = strlen(ascii);

    for (size_t at = 0; at <= length; at += sizeof *v) {
        size_t left = length - at;
        uint64_t word = left < sizeof word ? (uint64_t)length << 56 : 0;

        memcpy(&word, ascii + at, left < sizeof word ? left : sizeof word);
        v[3] ^= word;
        mix(v);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    for (int i = 0; i < 3; i++)
        mix(v);

    uint64_t hash = v[0] ^ v[1] ^ v[2] ^ v[3];
    return hash == UINT64_MAX ? hash - 1 : hash;
}
