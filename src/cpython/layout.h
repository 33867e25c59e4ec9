/* Where things are in one build of CPython. The readers go by which fields exist, not by version. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cpython/text_hash.h"

#define NO_FIELD (-1)
#define DEBUG_OFFSETS_COOKIE "xdebugpy"
#define DEEP_FIELD(name, paths) FIELD(name, paths, "")

enum {
    REFERENCE_TAGS = 3 /* the low bits of a pointer in a frame, from 3.14; with both set it is a number */
};

enum field {
#define FIELD(name, paths, published) FIELD_##name,
#include "cpython/fields.inc"
#undef FIELD
    FIELD_COUNT
};

struct layout {
    union {
        struct {
#define FIELD(name, paths, published) int32_t name;
#include "cpython/fields.inc"
#undef FIELD
        };
        int32_t fields[FIELD_COUNT];
    };
    bool unicode_is_utf16; /* a narrow build of Python 2 */
    struct hash_secret hash_secret;
};

static inline bool has(int32_t field)
{
    return field != NO_FIELD;
}

static inline bool layout_is_free_threaded(const struct layout *layout)
{
    return has(layout->gil_optional);
}

struct release {
    int major, minor;
};

/* The built-in tables for a release, newest first; false past the last. A release has several if it
 * comes free-threaded too, or if patch releases differ. `published` says where _Py_DebugOffsets keeps
 * each field. */
bool layout_from_table(struct release release, size_t index, struct layout *layout, struct layout *published);

struct release layout_newest_release(void);

/* Corrects a table by the target's _Py_DebugOffsets. False if they are not of the table's kind. */
bool layout_apply_debug_offsets(struct layout *layout, const struct layout *published,
                                const void *debug_offsets, size_t size);

/* The same pair from debug information. False if it does not describe CPython. */
bool layout_from_dwarf(Dwarf *dwarf, struct layout *layout, struct layout *published);
