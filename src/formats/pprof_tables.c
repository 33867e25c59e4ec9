#include "formats/pprof_tables.h"

#include "base/text.h"
#include "formats/pprof_fields.h"
#include "formats/protobuf.h"

enum {
    MAX_REMEMBERED_BYTES = 4 << 20,
    MAX_REMEMBERED_STRINGS = 50000,
    SMALL_MESSAGE = 160,
};

void pprof_put_number(GByteArray *out, unsigned field, uint64_t value)
{
    uint8_t bytes[MAX_FIELD_HEAD];

    g_byte_array_append(out, bytes, protobuf_put_number(bytes, field, value) - bytes);
}

void pprof_put_bytes(GByteArray *out, unsigned field, const void *bytes, size_t size)
{
    uint8_t head[MAX_FIELD_HEAD];

    g_byte_array_append(out, head, protobuf_put_head(head, field, WIRE_BYTES, size) - head);
    g_byte_array_append(out, bytes, size);
}

void pprof_put_numbers(GByteArray *out, unsigned field, const uint64_t *values, unsigned last)
{
    uint8_t bytes[SMALL_MESSAGE];

    g_byte_array_append(out, bytes, protobuf_put_numbers(bytes, field, values, last) - bytes);
}

void pprof_tables_init(struct pprof_tables *tables)
{
    tables->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tables->mappings = g_hash_table_new(NULL, NULL);
    tables->functions = profile_new();
    tables->locations = profile_new();
}

void pprof_tables_clear(struct pprof_tables *tables)
{
    g_hash_table_unref(tables->strings);
    g_hash_table_unref(tables->mappings);
    profile_free(tables->functions);
    profile_free(tables->locations);
}

void pprof_tables_trim(struct pprof_tables *tables)
{
    if (profile_size(tables->locations) < MAX_REMEMBERED_BYTES &&
        g_hash_table_size(tables->strings) < MAX_REMEMBERED_STRINGS)
        return;
    tables->function_base += profile_frame_count(tables->functions);
    tables->location_base += profile_frame_count(tables->locations);
    pprof_tables_clear(tables);
    pprof_tables_init(tables);
}

uint64_t pprof_tables_string(struct pprof_tables *tables, const char *text)
{
    void *index;

    if (!*text && tables->string_count)
        return 0;
    if (!g_hash_table_lookup_extended(tables->strings, text, NULL, &index)) {
        g_autofree char *printable = text_printable(text); /* other tools print it as it is */

        index = GSIZE_TO_POINTER(tables->string_count++);
        g_hash_table_insert(tables->strings, g_strdup(text), index);
        pprof_put_bytes(tables->out, PROFILE_STRING, printable, strlen(printable));
    }
    return GPOINTER_TO_SIZE(index);
}

/* Tells other tools the library, or else the kind, and that there is nothing left for them to look up. */
static uint64_t define_mapping(struct pprof_tables *tables, const struct frame *frame)
{
    g_autofree char *kind = g_strdup_printf("[%s]", frame_kind_name(frame->kind));
    uint64_t name = pprof_tables_string(tables, *frame->module ? frame->module : kind);
    uint64_t mapping[] = {[MAPPING_ID] = name,
                          [MAPPING_FILE] = name,
                          [MAPPING_HAS_FUNCTIONS] = 1,
                          [MAPPING_HAS_FILES] = 1,
                          [MAPPING_HAS_LINES] = 1};

    if (g_hash_table_add(tables->mappings, GSIZE_TO_POINTER(name)))
        pprof_put_numbers(tables->out, PROFILE_MAPPING, mapping, MAPPING_HAS_LINES);
    return name;
}

static uint64_t define_function(struct pprof_tables *tables, struct frame frame)
{
    uint32_t known = profile_frame_count(tables->functions);

    frame.line = 0;

    frame_id index = profile_intern_frame(tables->functions, &frame);
    uint64_t id = tables->function_base + index + 1;

    if (index < known)
        return id;

    /* The suffix shows the kind in other tools. */
    g_autofree char *shown = frame_short_label(&frame);
    uint64_t function[FUNCTION_FIRST_LINE + 1] = {
        [FUNCTION_ID] = id, [FUNCTION_FIRST_LINE] = frame.first_line};
    uint64_t extra[] = {
        [FRAME_FUNCTION] = id, [FRAME_JITTED] = frame.jitted, [FRAME_INLINED] = frame.inlined};

    function[FUNCTION_NAME] = pprof_tables_string(tables, shown);
    /* Given a system name that equals the name, pprof would "demangle" <module> to nothing. */
    if (!g_str_equal(shown, frame.name))
        function[FUNCTION_SYSTEM_NAME] = pprof_tables_string(tables, frame.name);
    function[FUNCTION_FILE] = pprof_tables_string(tables, frame.path);
    extra[FRAME_SHOWN_FILE] = pprof_tables_string(tables, frame.file);
    extra[FRAME_MODULE] = pprof_tables_string(tables, frame.module);
    extra[FRAME_KIND] = pprof_tables_string(tables, frame_kind_name(frame.kind));
    pprof_put_numbers(tables->out, PROFILE_FUNCTION, function, FUNCTION_FIRST_LINE);
    pprof_put_numbers(tables->out, PROFILE_FRAME, extra, FRAME_INLINED);
    return id;
}

uint64_t pprof_tables_location(struct pprof_tables *tables, const struct frame *frame)
{
    uint32_t known = profile_frame_count(tables->locations);
    frame_id index = profile_intern_frame(tables->locations, frame);
    uint64_t id = tables->location_base + index + 1;

    if (index == known) {
        uint64_t line[] = {[LINE_FUNCTION] = define_function(tables, *frame), [LINE_NUMBER] = frame->line};
        uint8_t location[SMALL_MESSAGE], *end = protobuf_put_number(location, LOCATION_ID, id);

        end = protobuf_put_number(end, LOCATION_MAPPING, define_mapping(tables, frame));
        end = protobuf_put_numbers(end, LOCATION_LINE, line, LINE_NUMBER);
        pprof_put_bytes(tables->out, PROFILE_LOCATION, location, end - location);
    }
    return id;
}
