#include "cpython/values.h"

#include <math.h>

#include "base/cursor.h"
#include "base/text.h"
#include "cpython/secrets.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_DEPTH = 3,
    MAX_ITEMS = 10,
    MAX_CHARACTERS = 100,
    EXAMINED_CHARACTERS = 400, /* so that a secret is known for one though it is cut */
    MAX_TEXT = 240,            /* no further item is begun */
    /* PyMemberDef, which is part of the stable ABI. */
    MEMBER_SIZE = 5 * WORD,
    MEMBER_TYPE = WORD,
    MEMBER_OFFSET = 2 * WORD,
    MEMBER_IS_SLOT = 16,
    MAX_SLOT_BASES = 8,
};

struct writer {
    struct heap *heap;
    GString *out;
    bool mask;
    int depth;
    uint64_t path[MAX_DEPTH];
};

/* One part of a container or an instance. It has a `name`, a `key` or neither. */
struct part {
    char *name;
    uint64_t key, value;
    bool is_secret;
};

static void write_integer(struct writer *writer, struct integer integer)
{
    size_t start = writer->out->len + integer.negative;

    if (integer.bits > 128) {
        g_string_append_printf(writer->out, "<int of %" G_GUINT64_FORMAT " bits>", integer.bits);
        return;
    }
    g_string_append(writer->out, integer.negative ? "-" : "");
    do
        g_string_insert_c(writer->out, start, '0' + integer.magnitude % 10);
    while (integer.magnitude /= 10);
}

/* Rounded as far as it still gives the same number back, with an exponent where Python writes one. */
static void write_float(struct writer *writer, uint64_t bits, const char *plus, const char *if_whole)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[8];
    int decimals = -1;
    double number;

    memcpy(&number, &bits, sizeof number);
    do
        g_snprintf(format, sizeof format, "%%.%de", ++decimals);
    while (g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, isnan(number) ? NAN : number), NULL) !=
               number &&
           isfinite(number));

    long exponent = isfinite(number) ? strtol(strchr(text, 'e') + 1, NULL, 10) : LONG_MAX;
    if (exponent >= -4 && exponent < 16) {
        g_snprintf(format, sizeof format, "%%.%ldf", MAX(decimals - exponent, 0));
        g_ascii_formatd(text, sizeof text, format, number);
    }
    g_string_append_printf(writer->out, "%s%s%s", *text == '-' ? "" : plus, text,
                           strpbrk(text, ".en") ? "" : if_whole);
}

static void append_character(GString *text, gunichar character, bool is_byte)
{
    if (character == '\\' || character == '\'')
        g_string_append_printf(text, "\\%c", (char)character);
    else if (character == '\t' || character == '\r')
        g_string_append(text, character == '\t' ? "\\t" : "\\r");
    else if (character < 0x80 ? g_ascii_isprint(character) : !is_byte && g_unichar_isgraph(character))
        g_string_append_unichar(text, character);
    else
        text_append_escape(text, character);
}

static void write_characters(struct writer *writer, struct contents contents, uint64_t length)
{
    size_t width = MAX(contents.width, 1), size = MIN(length, EXAMINED_CHARACTERS) * width;
    uint8_t bytes[EXAMINED_CHARACTERS * sizeof(gunichar)];
    g_autoptr(GString) text = g_string_new(NULL);

    if (!view_read(writer->heap->view, contents.address, bytes, size)) {
        g_string_append(writer->out, "<unreadable>");
        return;
    }
    for (struct cursor cursor = cursor_over(bytes, size); cursor_left(&cursor);)
        append_character(text, object_take_character(&writer->heap->objects, &cursor, width),
                         !contents.width);
    if (writer->mask)
        secret_mask_inside(text);

    bool is_cut = length > MAX_CHARACTERS;
    if (is_cut && g_utf8_strlen(text->str, -1) > MAX_CHARACTERS)
        g_string_truncate(text, g_utf8_offset_to_pointer(text->str, MAX_CHARACTERS) - text->str);

    const char *prefix =
        writer->heap->runtime->release.major == 2 ? (contents.width ? "u" : "") : (contents.width ? "" : "b");
    g_string_append_printf(writer->out, "%s'%s'", prefix, text->str);
    if (is_cut)
        g_string_append_printf(writer->out, "... (length %" G_GUINT64_FORMAT ")", length);
}

static void write_text(struct writer *writer, uint64_t object)
{
    struct heap *heap = writer->heap;
    struct contents contents;

    if (object_contents(&heap->objects, object, &contents))
        write_characters(writer, contents,
                         contents.width ? heap_field(heap, object, heap->layout->str_length) : contents.size);
    else
        g_string_append(writer->out, "<unreadable>");
}

static void write_name(struct writer *writer, const char *what, uint64_t name)
{
    g_autofree char *text = object_text(&writer->heap->objects, name);
    g_autofree char *start =
        g_utf8_substring(text ? text : "?", 0, MIN(g_utf8_strlen(text ? text : "?", -1), MAX_CHARACTERS));

    g_string_append_printf(writer->out, "<%s ", what);
    text_append_printable(writer->out, start);
    g_string_append_c(writer->out, '>');
}

static bool names_secret(struct heap *heap, uint64_t name)
{
    g_autofree char *text = object_text(&heap->objects, name);

    return text && secret_is_named(text);
}

static void part_clear(void *part)
{
    g_free(((struct part *)part)->name);
}

static void add_items(struct heap *heap, uint64_t container, GArray *parts)
{
    g_autoptr(GArray) items = heap_items(heap, container, MAX_ITEMS + 1);

    /* A header is a pair of a name and a value, and on a command line a value follows its option. */
    for (guint i = 0; i < items->len; i++) {
        g_autofree char *before = i ? object_text(&heap->objects, word_in(items, i - 1)) : NULL;
        struct part part = {.value = word_in(items, i),
                            .is_secret =
                                before && (items->len == 2 || *before == '-') && secret_is_named(before)};

        g_array_append_val(parts, part);
    }
}

static void add_entries(struct heap *heap, uint64_t object, bool are_attributes, GArray *parts)
{
    g_autoptr(GArray) entries =
        (are_attributes ? object_attributes : object_dict_entries)(&heap->objects, object, MAX_ITEMS + 1);

    for (guint i = 0; i < entries->len; i++) {
        const struct dict_entry *entry = &g_array_index(entries, struct dict_entry, i);
        struct part part = {are_attributes ? object_text(&heap->objects, entry->key) : NULL, entry->key,
                            entry->value, names_secret(heap, entry->key)};

        g_array_append_val(parts, part);
    }
}

static void add_slots(struct heap *heap, uint64_t object, GArray *parts)
{
    const struct type *type = heap_type_of(heap, object);
    char name[MAX_C_STRING];

    for (int i = 0; i < MAX_SLOT_BASES && type->is_class; i++) {
        uint64_t member = heap_field(heap, type->address, heap->layout->type_members);

        for (int j = 0; j <= MAX_ITEMS && heap_field(heap, member, 0); j++, member += MEMBER_SIZE) {
            uint64_t value =
                view_int(heap->view, member + MEMBER_TYPE) == MEMBER_IS_SLOT
                    ? view_word(heap->view, object + view_word(heap->view, member + MEMBER_OFFSET))
                    : 0;

            heap_c_string(heap, heap_field(heap, member, 0), name);
            if (value)
                g_array_append_val(parts, ((struct part){g_strdup(name), 0, value, secret_is_named(name)}));
        }
        type = heap_type_at(heap, heap_field(heap, type->address, heap->layout->type_base));
    }
}

/* A named tuple's items go by its class's _fields, without which they would escape masking. */
static void name_items(struct heap *heap, const struct type *type, GArray *parts)
{
    uint64_t fields = 0;

    for (int i = 0; i < MAX_SLOT_BASES && type->is_class && !fields; i++) {
        fields = heap_attribute(heap, type->address, "_fields");
        type = heap_type_at(heap, heap_field(heap, type->address, heap->layout->type_base));
    }

    g_autoptr(GArray) names = heap_items(heap, fields, parts->len);
    for (guint i = 0; i < names->len; i++) {
        struct part *part = &g_array_index(parts, struct part, i);

        part->name = object_text(&heap->objects, word_in(names, i));
        part->is_secret |= names_secret(heap, word_in(names, i));
    }
}

static GArray *parts_of(struct heap *heap, uint64_t object, const struct type *type)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct part));

    g_array_set_clear_func(parts, part_clear);
    if (type->kind == KIND_OTHER) {
        add_slots(heap, object, parts);
        add_entries(heap, object, true, parts);
    } else if (type->kind == KIND_DICT) {
        add_entries(heap, object, false, parts);
    } else {
        add_items(heap,
                  type->kind == KIND_EXCEPTION ? heap_field(heap, object, heap->layout->exception_arguments)
                                               : object,
                  parts);
    }
    if (type->kind == KIND_TUPLE)
        name_items(heap, type, parts);
    return parts;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static void write_value(struct writer *writer, uint64_t object);

static void write_part(struct writer *writer, const struct part *part)
{
    if (part->name) {
        g_autofree char *start =
            g_utf8_substring(part->name, 0, MIN(g_utf8_strlen(part->name, -1), MAX_CHARACTERS));

        text_append_printable(writer->out, start);
        g_string_append_c(writer->out, '=');
    } else if (part->key) {
        write_value(writer, part->key);
        g_string_append(writer->out, ": ");
    }
    if (part->is_secret && writer->mask)
        g_string_append(writer->out, SECRET_MASK);
    else
        write_value(writer, part->value);
}

static bool may_enter(const struct writer *writer, uint64_t object)
{
    for (int i = 0; i < writer->depth; i++)
        if (writer->path[i] == object)
            return false;
    return writer->depth < MAX_DEPTH;
}

/* `length` is 0 if it is not known. */
static void write_parts(struct writer *writer, uint64_t object, const GArray *parts, uint64_t length)
{
    guint written = 0;

    if (may_enter(writer, object)) {
        writer->path[writer->depth++] = object;
        for (; written < MIN(parts->len, MAX_ITEMS) && writer->out->len < MAX_TEXT; written++) {
            g_string_append(writer->out, written ? ", " : "");
            write_part(writer, &g_array_index(parts, struct part, written));
        }
        writer->depth--;
    }
    if (written < MAX(parts->len, length))
        g_string_append(writer->out, written ? ", ..." : "...");
    if (written && written < length)
        g_string_append_printf(writer->out, " %" G_GUINT64_FORMAT " more", length - written);
}

static void write_compound(struct writer *writer, uint64_t object, const struct type *type)
{
    g_autoptr(GArray) parts = parts_of(writer->heap, object, type);
    bool is_container = type->kind != KIND_OTHER && type->kind != KIND_EXCEPTION;
    uint64_t length = is_container ? heap_length(writer->heap, object) : 0;
    bool is_named = !is_container || type->root != type->address ||
                    (type->kind == KIND_SET && (!length || !g_str_equal(type->name, "set")));
    bool is_bare = !is_container || (is_named && (type->kind == KIND_TUPLE || !length));
    const char *brackets = type->kind == KIND_LIST ? "[]" : type->kind == KIND_TUPLE ? "()" : "{}";

    if (type->kind == KIND_OTHER && !parts->len) {
        g_string_append_printf(writer->out, "<%s>", type->name);
        return;
    }
    if (is_named)
        g_string_append_printf(writer->out, "%s(", type->name);
    g_string_append_len(writer->out, brackets, !is_bare);
    write_parts(writer, object, parts, length);
    if (type->kind == KIND_TUPLE && length == 1 && !is_named)
        g_string_append_c(writer->out, ',');
    g_string_append_len(writer->out, brackets + 1, !is_bare);
    g_string_append(writer->out, is_named ? ")" : "");
}

/* False if it is not one. */
static bool write_scalar(struct writer *writer, uint64_t object, enum kind kind)
{
    struct heap *heap = writer->heap;

    switch (kind) {
    case KIND_INT:
    case KIND_SMALL_INT:
        write_integer(writer, heap_integer(heap, object));
        return true;
    case KIND_FLOAT:
        write_float(writer, heap_member(heap, object, 0), "", ".0");
        return true;
    case KIND_COMPLEX:
        g_string_append_c(writer->out, '(');
        write_float(writer, heap_member(heap, object, 0), "", "");
        write_float(writer, heap_member(heap, object, 1), "+", "");
        g_string_append(writer->out, "j)");
        return true;
    case KIND_TEXT:
        write_text(writer, object);
        return true;
    case KIND_BYTEARRAY:
        write_characters(writer,
                         (struct contents){.address = heap_field(heap, object, heap->layout->bytearray_data)},
                         heap_length(heap, object));
        return true;
    default:
        return false;
    }
}

static void write_value(struct writer *writer, uint64_t object)
{
    struct heap *heap = writer->heap;
    const struct type *type = heap_type_of(heap, object);
    size_t start = writer->out->len;

    if (write_scalar(writer, object, type->kind)) {
        if (type->root != type->address || type->kind == KIND_BYTEARRAY)
            g_string_append_c(g_string_insert(g_string_insert_c(writer->out, start, '('), start, type->name),
                              ')');
    } else if (type->kind == KIND_INVALID) {
        g_string_append(writer->out, "<unreadable>");
    } else if (type->kind == KIND_NONE) {
        g_string_append(writer->out, "None");
    } else if (type->kind == KIND_BOOL) {
        g_string_append(writer->out, heap_integer(heap, object).magnitude ? "True" : "False");
    } else if (type->kind == KIND_TYPE) {
        g_string_append_printf(writer->out, "<class %s>", heap_type_at(heap, object)->name);
    } else if (type->kind == KIND_MODULE) {
        write_name(writer, "module", heap_attribute(heap, object, "__name__"));
    } else if (type->kind == KIND_FUNCTION) {
        write_name(
            writer, "function",
            heap_field(heap, heap_field(heap, object, heap->layout->function_code), heap->layout->code_name));
    } else if ((type->kind >= KIND_LIST && type->kind <= KIND_EXCEPTION) ||
               (type->kind == KIND_OTHER && type->is_class)) {
        write_compound(writer, object, type);
    } else {
        g_string_append_printf(writer->out, "<%s>", type->name);
    }
}
/* NOLINTEND(misc-no-recursion) */

char *value_text(struct heap *heap, uint64_t object, bool mask)
{
    struct writer writer = {heap, g_string_new(NULL), .mask = mask};

    write_value(&writer, object);
    return g_string_free(writer.out, FALSE);
}
