/* ELF notes, in bytes that may end anywhere. */
#pragma once

#include <elf.h>

#include "base/cursor.h"

struct note {
    uint32_t type;
    struct cursor content;
};

/* The next whole note of that owner; false if there is none. */
static inline bool note_take(struct cursor *notes, const char *owner, struct note *note)
{
    for (;;) {
        uint64_t name_size = cursor_uint(notes, 4), size = cursor_uint(notes, 4),
                 type = cursor_uint(notes, 4);
        const uint8_t *name = cursor_take(notes, (name_size + 3) / 4 * 4);
        const uint8_t *content = cursor_take(notes, (size + 3) / 4 * 4);

        if (notes->overrun)
            return false;
        *note = (struct note){type, cursor_over(content, size)};
        if (name && name_size == strlen(owner) + 1 && !memcmp(name, owner, name_size))
            return true;
    }
}
