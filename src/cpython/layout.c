#include "cpython/layout.h"

#include <glib.h>

#include "base/cursor.h"
#include "cpython/layout_tables.inc"

enum {
    DEBUG_OFFSETS_FREE_THREADED = 16, /* after the cookie and the version */
    MAX_OFFSET = 1 << 24,
};

bool layout_from_table(struct release release, size_t index, struct layout *layout, struct layout *published)
{
    for (size_t column = TABLE_COUNT; column-- > 0;) {
        if (releases[column].major != release.major || releases[column].minor != release.minor || index-- > 0)
            continue;
        for (size_t field = 0; field < FIELD_COUNT; field++) {
            layout->fields[field] = offsets[field][column];
            published->fields[field] = published_at[field][column] ? published_at[field][column] : NO_FIELD;
        }
        return true;
    }
    return false;
}

struct release layout_newest_release(void)
{
    return releases[TABLE_COUNT - 1];
}

static void drop_deep_fields(struct layout *layout)
{
#undef DEEP_FIELD
#define DEEP_FIELD(name, paths) layout->name = NO_FIELD;
#define FIELD(name, paths, published)
#include "cpython/fields.inc"
}

static uint64_t word_at(const void *data, size_t size, size_t position)
{
    struct cursor cursor = cursor_over(data, size);

    cursor_take(&cursor, position);
    uint64_t word = cursor_uint(&cursor, sizeof word);
    return cursor.overrun ? UINT64_MAX : word;
}

bool layout_apply_debug_offsets(struct layout *layout, const struct layout *published,
                                const void *debug_offsets, size_t size)
{
    int32_t expected_size = layout->interpreter_size;

    if (word_at(debug_offsets, size, DEBUG_OFFSETS_FREE_THREADED) != layout_is_free_threaded(layout))
        return false;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (!has(published->fields[field]))
            continue;

        uint64_t offset = word_at(debug_offsets, size, published->fields[field]);
        if (offset > MAX_OFFSET)
            return false;
        layout->fields[field] = (int32_t)offset;
    }
    if (layout->interpreter_size != expected_size)
        drop_deep_fields(layout);
    return true;
}
