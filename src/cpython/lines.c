#include "cpython/lines.h"

#include <limits.h>

#include "base/cursor.h"

enum {
    NO_LINE = 0,
    RANGE_WITHOUT_LINE = -128,
    /* Bits 3 to 6 of a location entry's first byte. Lower values stay on the line. */
    LOCATION_ONE_LINE = 10, /* to 12: that many lines on, less 10 */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
    LOCATION_STARTS_ENTRY = 0x80,
};

enum line_format line_format_of(const struct layout *layout)
{
    if (has(layout->frame_instruction))
        return LINES_LOCATIONS;
    if (!has(layout->code_lnotab))
        return LINES_RANGES;
    return has(layout->str_kind_bit) ? LINES_LNOTAB : LINES_LNOTAB_UNSIGNED;
}

/* Pairs of steps, in bytecode and in lines, to where each line starts. */
static int64_t find_in_lnotab(struct cursor table, int64_t line, int lasti, bool is_signed)
{
    for (int64_t start = 0; cursor_left(&table) >= 2;) {
        start += (int64_t)cursor_uint(&table, 1);
        if (start > lasti)
            break;

        uint8_t step = cursor_uint(&table, 1);
        line += is_signed ? (int8_t)step : step;
    }
    return line;
}

/* Pairs of a length of bytecode and the step to its line. */
static int64_t find_in_ranges(struct cursor table, int64_t line, int lasti)
{
    for (int64_t end = 0; cursor_left(&table) >= 2;) {
        end += (int64_t)cursor_uint(&table, 1);

        int8_t step = (int8_t)cursor_uint(&table, 1);
        if (step != RANGE_WITHOUT_LINE)
            line += step;
        if (lasti < end)
            return step == RANGE_WITHOUT_LINE ? NO_LINE : line;
    }
    return NO_LINE;
}

/* Six bits a byte, lowest first; the lowest of all is the sign. */
static int64_t read_signed_varint(struct cursor *table)
{
    uint64_t value = 0, byte = 0x40;

    for (int shift = 0; byte & 0x40 && shift <= 30; shift += 6) {
        byte = cursor_uint(table, 1);
        value |= (byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Entries of one to eight code units; the bytes after an entry's step in lines are columns. */
static int64_t find_in_locations(struct cursor table, int64_t line, int lasti)
{
    for (int64_t end = 0; cursor_left(&table);) {
        uint8_t byte = cursor_uint(&table, 1);
        int form = byte >> 3 & 0xf;

        if (!(byte & LOCATION_STARTS_ENTRY))
            continue;
        if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
            line += read_signed_varint(&table);
        else if (form >= LOCATION_ONE_LINE && form != LOCATION_NONE)
            line += form - LOCATION_ONE_LINE;
        end += 2 * ((byte & 7) + 1);
        if (lasti < end)
            return form == LOCATION_NONE ? NO_LINE : line;
    }
    return NO_LINE;
}

int line_at(const struct line_table *table, int lasti)
{
    struct cursor cursor = cursor_over(table->bytes, table->size);
    int64_t line = table->first_line;

    if (lasti >= 0 && table->format == LINES_LOCATIONS)
        line = find_in_locations(cursor, line, lasti);
    else if (lasti >= 0 && table->format == LINES_RANGES)
        line = find_in_ranges(cursor, line, lasti);
    else if (lasti >= 0)
        line = find_in_lnotab(cursor, line, lasti, table->format == LINES_LNOTAB);
    return line > 0 && line <= INT_MAX ? (int)line : NO_LINE;
}
