/* Protocol Buffers, one field at a time. A recording is a single message that grows for as long as the run
 * lasts, so it can be neither packed nor unpacked whole, which is all that protobuf-c offers. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

enum {
    MAX_VARINT = 10,
    MAX_FIELD_HEAD = 2 * MAX_VARINT,
};

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;      /* of WIRE_BYTES, the length */
    struct cursor bytes; /* empty unless WIRE_BYTES */
};

static inline uint64_t protobuf_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (int shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        uint8_t byte = *cursor->next++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_take(cursor, SIZE_MAX);
    return 0;
}

/* All of a field but its bytes. False if no field starts like this. */
static inline bool protobuf_head(struct cursor *cursor, struct field *field)
{
    uint64_t tag = protobuf_varint(cursor);

    *field = (struct field){.number = tag >> 3, .type = tag & 7};
    if (field->type == WIRE_VARINT || field->type == WIRE_BYTES)
        field->value = protobuf_varint(cursor);
    else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
        field->value = cursor_uint(cursor, field->type == WIRE_FIXED64 ? 8 : 4);
    else
        return false;
    return field->number && !cursor->overrun;
}

/* False at the end of the message, where `overrun` tells whether it was malformed. */
static inline bool protobuf_next(struct cursor *message, struct field *field)
{
    if (!cursor_left(message))
        return false;
    if (!protobuf_head(message, field)) {
        cursor_take(message, SIZE_MAX);
    } else if (field->type == WIRE_BYTES) {
        const uint8_t *bytes = cursor_take(message, field->value);

        field->bytes = cursor_over(bytes, bytes ? field->value : 0);
    }
    return !message->overrun;
}

/* The put functions write at `at`, where the caller has made room, and return the end of what they wrote. */
static inline uint8_t *protobuf_put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = value | 0x80;
    *at++ = value;
    return at;
}

static inline uint8_t *protobuf_put_head(uint8_t *at, unsigned number, enum wire_type type, uint64_t value)
{
    return protobuf_put_varint(protobuf_put_varint(at, number << 3 | type), value);
}

/* Zero is every number's default, and is left out. */
static inline uint8_t *protobuf_put_number(uint8_t *at, unsigned number, uint64_t value)
{
    return value ? protobuf_put_head(at, number, WIRE_VARINT, value) : at;
}

static inline uint8_t *protobuf_put_bytes(uint8_t *at, unsigned number, const void *bytes, size_t size)
{
    return mempcpy(protobuf_put_head(at, number, WIRE_BYTES, size), bytes, size);
}

/* A message of number fields: `values[n]` is field n, from 1 to `last`. It must stay under 128 bytes. */
static inline uint8_t *protobuf_put_numbers(uint8_t *at, unsigned number, const uint64_t *values,
                                            unsigned last)
{
    uint8_t *start = at = protobuf_put_head(at, number, WIRE_BYTES, 0);

    for (unsigned n = 1; n <= last; n++)
        at = protobuf_put_number(at, n, values[n]);
    start[-1] = at - start;
    return at;
}

/* The reverse. Other fields are passed over. False if the message is malformed. */
static inline bool protobuf_get_numbers(struct cursor message, uint64_t *values, unsigned last)
{
    for (struct field field; protobuf_next(&message, &field);)
        if (field.number <= last && field.type == WIRE_VARINT)
            values[field.number] = field.value;
    return !message.overrun;
}
