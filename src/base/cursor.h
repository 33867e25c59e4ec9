/* The one bounded reader for binary input. A read past the end yields zero and sets `overrun`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next, *end;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.next = data, .end = size ? (const uint8_t *)data + size : data};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->next;
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, size_t size)
{
    if (size > cursor_left(cursor)) {
        cursor->next = cursor->end;
        cursor->overrun = true;
        return NULL;
    }

    const uint8_t *taken = cursor->next;
    if (size) /* C leaves even NULL + 0 undefined */
        cursor->next += size;
    return taken;
}

/* A little-endian unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    uint64_t value = 0;

    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* A string that ends with a zero, or NULL. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);

    return (const char *)cursor_take(cursor, (left ? strnlen((const char *)cursor->next, left) : 0) + 1);
}
