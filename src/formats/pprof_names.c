#include "formats/pprof_names.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/order.h"
#include "formats/pprof_fields.h"
#include "profile/label.h"

enum {
    MAX_INLINE_DEPTH = 1000
};

/* Each starts with its id, by which its table is sorted. The arrays are indexed by field number. */
struct mapping {
    uint64_t id, fields[MAPPING_FILE + 1];
};

struct function {
    uint64_t id, fields[FUNCTION_FIRST_LINE + 1], extra[FRAME_INLINED + 1];
};

struct line {
    uint64_t fields[LINE_NUMBER + 1];
};

struct location {
    uint64_t id, mapping, address;
    uint32_t first, count; /* in `lines` and in `frames` */
    bool resolved;
};

struct pprof_names {
    struct profile *profile;
    GStringChunk *text;
    GPtrArray *strings;
    GArray *mappings, *functions, *locations, *lines, *frames;
    size_t size;
};

struct pprof_names *pprof_names_new(struct profile *profile)
{
    struct pprof_names *names = g_new0(struct pprof_names, 1);

    names->profile = profile;
    names->text = g_string_chunk_new(16384);
    names->strings = g_ptr_array_new();
    names->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    names->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    names->locations = g_array_new(FALSE, FALSE, sizeof(struct location));
    names->lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    names->frames = g_array_new(FALSE, FALSE, sizeof(frame_id));
    return names;
}

void pprof_names_free(struct pprof_names *names)
{
    GArray *tables[] = {names->mappings, names->functions, names->locations, names->lines, names->frames};

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_ptr_array_unref(names->strings);
    g_string_chunk_free(names->text);
    g_free(names);
}

/* Ids nearly always count from 1. */
static inline void *find(const GArray *table, size_t size, uint64_t id)
{
    if (id - 1 < table->len && !order_words(&id, table->data + (id - 1) * size))
        return table->data + (id - 1) * size;
    return table->len ? bsearch(&id, table->data, table->len, size, order_words) : NULL;
}

static void append(struct pprof_names *names, GArray *table, const void *item)
{
    g_array_append_vals(table, item, 1);
    names->size += g_array_get_element_size(table);
}

static bool add_location(struct pprof_names *names, struct cursor message)
{
    uint64_t fields[LOCATION_ADDRESS + 1] = {0};
    uint32_t first = names->lines->len;

    if (!protobuf_get_numbers(message, fields, LOCATION_ADDRESS))
        return false;
    for (struct field field; protobuf_next(&message, &field);) {
        struct line line = {0};

        if (field.number != LOCATION_LINE)
            continue;
        if (!protobuf_get_numbers(field.bytes, line.fields, LINE_NUMBER) ||
            names->lines->len - first == MAX_INLINE_DEPTH)
            return false;
        append(names, names->lines, &line);
    }
    if (names->lines->len == first) /* a bare address */
        append(names, names->lines, &(struct line){0});
    g_array_set_size(names->frames, names->lines->len);
    append(names, names->locations,
           &(struct location){.id = fields[LOCATION_ID],
                              .mapping = fields[LOCATION_MAPPING],
                              .address = fields[LOCATION_ADDRESS],
                              .first = first,
                              .count = names->lines->len - first});
    return true;
}

static bool add_extra(struct pprof_names *names, struct cursor message)
{
    uint64_t extra[FRAME_INLINED + 1] = {0};

    if (!protobuf_get_numbers(message, extra, FRAME_INLINED))
        return false;

    struct function *function = find(names->functions, sizeof *function, extra[FRAME_FUNCTION]);

    return function && memcpy(function->extra, extra, sizeof extra);
}

bool pprof_names_add(struct pprof_names *names, const struct field *field)
{
    struct mapping mapping = {0};
    struct function function = {0};
    size_t length = cursor_left(&field->bytes);
    bool sound;

    switch (field->number) {
    case PROFILE_STRING:
        g_ptr_array_add(
            names->strings,
            g_string_chunk_insert_len(names->text, length ? (const char *)field->bytes.next : "", length));
        names->size += length + 1 + sizeof(char *);
        return field->type == WIRE_BYTES;
    case PROFILE_MAPPING:
        sound = protobuf_get_numbers(field->bytes, mapping.fields, MAPPING_FILE);
        mapping.id = mapping.fields[MAPPING_ID];
        append(names, names->mappings, &mapping);
        return sound;
    case PROFILE_FUNCTION:
        sound = protobuf_get_numbers(field->bytes, function.fields, FUNCTION_FIRST_LINE);
        function.id = function.fields[FUNCTION_ID];
        append(names, names->functions, &function);
        return sound;
    case PROFILE_LOCATION:
        return add_location(names, field->bytes);
    case PROFILE_FRAME:
        return add_extra(names, field->bytes);
    default:
        return true;
    }
}

size_t pprof_names_size(const struct pprof_names *names)
{
    return names->size;
}

void pprof_names_sort(struct pprof_names *names)
{
    g_array_sort(names->mappings, order_words);
    g_array_sort(names->functions, order_words);
    g_array_sort(names->locations, order_words);
}

const char *pprof_names_string(const struct pprof_names *names, uint64_t index)
{
    return index < names->strings->len ? names->strings->pdata[index] : NULL;
}

static int line_number(uint64_t value)
{
    return value <= G_MAXINT ? (int)value : 0;
}

/* A recording says everything. */
static bool describe_recorded(const struct pprof_names *names, const struct function *function,
                              struct frame *frame)
{
    const char *kind = pprof_names_string(names, function->extra[FRAME_KIND]);

    frame->name =
        pprof_names_string(names, function->fields[FUNCTION_SYSTEM_NAME] ?: function->fields[FUNCTION_NAME]);
    frame->file = pprof_names_string(names, function->extra[FRAME_SHOWN_FILE]);
    frame->module = pprof_names_string(names, function->extra[FRAME_MODULE]);
    frame->jitted = function->extra[FRAME_JITTED];
    frame->inlined = function->extra[FRAME_INLINED];
    for (frame->kind = FRAME_MARKER; frame->kind > FRAME_PYTHON; frame->kind--)
        if (!g_strcmp0(kind, frame_kind_name(frame->kind)))
            break;
    return frame->name && frame->file && frame->module && kind;
}

/* Another tool's file leaves the kind to be guessed, and may have only an address. */
static frame_id intern_foreign(const struct pprof_names *names, const struct location *location,
                               const char *name, struct frame frame)
{
    const struct mapping *mapping = find(names->mappings, sizeof *mapping, location->mapping);
    const char *binary = mapping ? pprof_names_string(names, mapping->fields[MAPPING_FILE]) : NULL;
    g_autofree char *module = binary && *binary && *binary != '[' ? g_path_get_basename(binary) : NULL;
    g_autofree char *own_name = NULL;
    bool inlined = frame.inlined;

    if (*name) {
        own_name = g_strdup(name);
        frame.module = module;
    } else if (module) {
        uint64_t offset =
            location->address - mapping->fields[MAPPING_START] + mapping->fields[MAPPING_OFFSET];

        own_name = g_strdup_printf("[%s+0x%" PRIx64 "]", module, offset);
    } else {
        own_name = g_strdup_printf("[0x%" PRIx64 "]", location->address);
    }
    label_take_suffix(own_name, &frame);
    frame.inlined |= inlined;
    frame.name = own_name;
    frame.file = frame.path;
    frame.kind = label_guess_kind(&frame);
    return profile_intern_frame(names->profile, &frame);
}

static bool resolve_line(struct pprof_names *names, const struct location *location, uint32_t index)
{
    static const struct function none;
    const uint64_t *line = g_array_index(names->lines, struct line, index).fields;
    const struct function *function =
        line[LINE_FUNCTION] ? find(names->functions, sizeof *function, line[LINE_FUNCTION]) : &none;

    if (!function)
        return false;

    const uint64_t *fields = function->fields;
    const char *name = pprof_names_string(names, fields[FUNCTION_NAME] ?: fields[FUNCTION_SYSTEM_NAME]);
    struct frame frame = {.path = pprof_names_string(names, fields[FUNCTION_FILE]),
                          .line = line_number(line[LINE_NUMBER]),
                          .first_line = line_number(fields[FUNCTION_FIRST_LINE]),
                          .inlined = index + 1 < location->first + location->count};
    bool recorded = function->extra[FRAME_FUNCTION];

    if (!name || !frame.path || (recorded && !describe_recorded(names, function, &frame)))
        return false;
    g_array_index(names->frames, frame_id, index) = recorded ? profile_intern_frame(names->profile, &frame)
                                                             : intern_foreign(names, location, name, frame);
    return true;
}

struct stack pprof_names_frames(struct pprof_names *names, uint64_t location)
{
    struct location *found = find(names->locations, sizeof *found, location);

    if (!found)
        return (struct stack){0};
    for (uint32_t i = 0; !found->resolved && i < found->count; i++)
        if (!resolve_line(names, found, found->first + i))
            return (struct stack){0};
    found->resolved = true;
    return (struct stack){&g_array_index(names->frames, frame_id, found->first), found->count};
}
