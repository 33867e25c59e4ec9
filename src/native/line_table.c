#include "native/line_table.h"

#include <dwarf.h>

#include "native/ranges.h"

enum {
    ROWS_PER_STRETCH = 256
};

struct file {
    const char *name; /* or NULL */
    uint64_t directory;
    char *path; /* made on first use */
};

/* The registers of DWARF's line machine that matter here. */
struct machine {
    struct cursor program;
    uint64_t address, file, line;
    bool ends_sequence;
};

struct line_table {
    struct line_sections sections;
    const char *directory;
    unsigned offset_size, instruction_size, opcode_base;
    struct {
        int32_t address, line;
    } steps[256];                  /* of the special opcodes */
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    GArray *directories, *files;   /* of struct file */
    GArray *stretches;             /* ranges; an item is an index of `resume_at` */
    GArray *resume_at;             /* the machine after each stretch's first row */
};

static inline uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = cursor_uint(cursor, 1);

        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift < 57 ? value | ~UINT64_C(0) << (shift + 7) : value;
    }
}

static struct cursor take_part(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);

    return cursor_over(bytes, bytes ? size : 0);
}

static const char *string_at(struct cursor section, uint64_t offset)
{
    return !offset || cursor_take(&section, offset) ? cursor_string(&section) : NULL;
}

static bool take_value(const struct line_table *table, struct cursor *header, uint64_t form,
                       const char **text, uint64_t *number)
{
    if (form == DW_FORM_string)
        *text = cursor_string(header);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        *text = string_at(form == DW_FORM_strp ? table->sections.strings : table->sections.line_strings,
                          cursor_uint(header, table->offset_size));
    else if (form == DW_FORM_udata)
        *number = take_leb128(header, false);
    else if (form == DW_FORM_data1 || form == DW_FORM_data2)
        *number = cursor_uint(header, form == DW_FORM_data1 ? 1 : 2);
    else if (form == DW_FORM_data4 || form == DW_FORM_data8 || form == DW_FORM_data16)
        cursor_take(header, form == DW_FORM_data4 ? 4 : form == DW_FORM_data8 ? 8 : 16);
    else
        return false;
    return !header->overrun;
}

/* From version 5, a list says which columns it has. */
static bool take_described_list(const struct line_table *table, struct cursor *header, GArray *list)
{
    unsigned column_count = cursor_uint(header, 1);
    struct cursor first_column = *header;

    for (unsigned i = 0; i < 2 * column_count; i++)
        take_leb128(header, false);
    for (uint64_t count = take_leb128(header, false); column_count && count--;) {
        struct cursor columns = first_column;
        struct file file = {0};

        for (unsigned i = 0; i < column_count; i++) {
            uint64_t content = take_leb128(&columns, false), number = 0;
            const char *text = NULL;

            if (!take_value(table, header, take_leb128(&columns, false), &text, &number))
                return false;
            file.name = content == DW_LNCT_path ? text : file.name;
            file.directory = content == DW_LNCT_directory_index ? number : file.directory;
        }
        g_array_append_val(list, file);
    }
    return true;
}

/* Before that, lists count from 1 and end with an empty name. */
static void take_plain_list(struct cursor *header, GArray *list, bool has_details)
{
    g_array_set_size(list, 1);
    for (struct file file = {0}; (file.name = cursor_string(header)) && *file.name;
         g_array_append_val(list, file))
        if (has_details) {
            file.directory = take_leb128(header, false);
            take_leb128(header, false); /* time */
            take_leb128(header, false); /* size */
        }
}

/* Returns the program, or nothing. */
static struct cursor take_header(struct line_table *table, struct cursor section)
{
    uint64_t length = cursor_uint(&section, 4);

    table->offset_size = length == UINT32_MAX ? 8 : 4;

    struct cursor unit = take_part(&section, length == UINT32_MAX ? cursor_uint(&section, 8) : length);
    unsigned version = cursor_uint(&unit, 2);
    cursor_take(&unit, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */

    struct cursor header = take_part(&unit, cursor_uint(&unit, table->offset_size));
    table->instruction_size = cursor_uint(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction; whether rows are statements */

    int line_base = (int)(cursor_uint(&header, 1) ^ 0x80) - 0x80, line_range = (int)cursor_uint(&header, 1);
    table->opcode_base = cursor_uint(&header, 1);
    table->operand_counts = cursor_take(&header, table->opcode_base - 1);
    if (version < 2 || version > 5 || header.overrun || !line_range)
        return cursor_over(NULL, 0);
    for (int i = 0; table->opcode_base + i < G_N_ELEMENTS(table->steps); i++) {
        table->steps[table->opcode_base + i].address = i / line_range * (int)table->instruction_size;
        table->steps[table->opcode_base + i].line = line_base + i % line_range;
    }
    if (version < 5) {
        take_plain_list(&header, table->directories, false);
        take_plain_list(&header, table->files, true);
    } else if (take_described_list(table, &header, table->directories)) {
        take_described_list(table, &header, table->files);
    }
    return unit;
}

/* True at the end of a sequence. */
static inline bool run_extended(struct machine *machine)
{
    struct cursor operation = take_part(&machine->program, take_leb128(&machine->program, false));
    unsigned opcode = cursor_uint(&operation, 1);

    if (opcode == DW_LNE_set_address)
        machine->address = cursor_uint(&operation, sizeof machine->address);
    return machine->ends_sequence = opcode == DW_LNE_end_sequence;
}

static inline void run_standard(const struct line_table *table, struct machine *machine, unsigned opcode)
{
    struct cursor *program = &machine->program;

    if (opcode == DW_LNS_advance_pc)
        machine->address += take_leb128(program, false) * table->instruction_size;
    else if (opcode == DW_LNS_advance_line)
        machine->line += take_leb128(program, true);
    else if (opcode == DW_LNS_set_file)
        machine->file = take_leb128(program, false);
    else if (opcode == DW_LNS_const_add_pc)
        machine->address += table->steps[255].address;
    else if (opcode == DW_LNS_fixed_advance_pc)
        machine->address += cursor_uint(program, 2);
    else
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            take_leb128(program, false);
}

G_ALWAYS_INLINE static inline bool run_to_next_row(const struct line_table *table, struct machine *machine)
{
    if (machine->ends_sequence)
        *machine = (struct machine){.program = machine->program, .file = 1, .line = 1};
    while (cursor_left(&machine->program)) {
        unsigned opcode = cursor_uint(&machine->program, 1);

        if (opcode >= table->opcode_base) {
            machine->address += table->steps[opcode].address;
            machine->line += table->steps[opcode].line;
            return true;
        }
        if (opcode == DW_LNS_copy || (!opcode && run_extended(machine)))
            return true;
        if (opcode)
            run_standard(table, machine, opcode);
    }
    return false;
}

static void index_program(struct line_table *table, struct cursor program)
{
    struct machine machine = {.program = program, .ends_sequence = true}, first = machine;
    bool discarded = false; /* by the linker, which leaves such code at address 0 or 1 */

    for (unsigned rows = 0; run_to_next_row(table, &machine); rows++) {
        if (!first.ends_sequence && !machine.ends_sequence && rows < ROWS_PER_STRETCH)
            continue;
        if (first.ends_sequence) {
            discarded = machine.address <= 1;
        } else if (!discarded && machine.address > first.address) {
            ranges_add(table->stretches, first.address, machine.address, table->resume_at->len);
            g_array_append_val(table->resume_at, first);
        }
        first = machine;
        rows = 0;
    }
    ranges_sort(table->stretches);
}

struct line_table *line_table_new(const struct line_sections *sections, uint64_t offset,
                                  const char *directory)
{
    struct line_table *table = g_new0(struct line_table, 1);
    struct cursor section = sections->lines;

    table->sections = *sections;
    table->directory = directory;
    table->directories = g_array_new(FALSE, TRUE, sizeof(struct file));
    table->files = g_array_new(FALSE, TRUE, sizeof(struct file));
    table->stretches = ranges_new();
    table->resume_at = g_array_new(FALSE, FALSE, sizeof(struct machine));
    if (cursor_left(&section)) {
        cursor_take(&section, offset);
        index_program(table, take_header(table, section));
    }
    return table;
}

void line_table_free(struct line_table *table)
{
    for (guint i = 0; i < table->files->len; i++)
        g_free(g_array_index(table->files, struct file, i).path);
    g_array_unref(table->directories);
    g_array_unref(table->files);
    g_array_unref(table->stretches);
    g_array_unref(table->resume_at);
    g_free(table);
}

/* Takes `path`. */
static char *inside(const char *directory, char *path)
{
    if (!directory || g_path_is_absolute(path))
        return path;

    char *joined = g_build_filename(directory, path, NULL);
    g_free(path);
    return joined;
}

const char *line_table_path(struct line_table *table, uint64_t file)
{
    struct file *entry = file < table->files->len ? &g_array_index(table->files, struct file, file) : NULL;

    if (!entry || !entry->name)
        return NULL;
    if (!entry->path) {
        bool listed = entry->directory && entry->directory < table->directories->len; /* 0 is the unit's */
        const char *directory =
            listed ? g_array_index(table->directories, struct file, entry->directory).name : NULL;

        entry->path = inside(table->directory, inside(directory, g_strdup(entry->name)));
    }
    return entry->path;
}

bool line_table_find(const struct line_table *table, uint64_t address, uint64_t *file, int *line)
{
    const struct range *stretch = ranges_find(table->stretches, address);

    if (!stretch)
        return false;

    struct machine machine = g_array_index(table->resume_at, struct machine, stretch->item);
    do {
        *file = machine.file;
        *line = (int)MIN((uint32_t)machine.line, G_MAXINT);
    } while (run_to_next_row(table, &machine) && machine.address <= address);
    return true;
}
