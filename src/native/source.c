/* Units and functions are indexed here, as libdw's own searches need .debug_aranges, which LLVM does not
 * write, and lose their way at an inlined function that is declared in another unit. */
#include "native/source.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "native/line_table.h"
#include "native/ranges.h"
#include "native/sections.h"

enum {
    MAX_NESTING = 256 /* of scopes */
};

struct unit {
    GArray *functions; /* ranges of the offsets of DIEs */
    struct line_table *lines;
};

struct source {
    Dwarf *dwarf, *supplement;
    GPtrArray *inflated; /* the content of sections */
    struct line_sections line_sections;
    GArray *unit_ranges; /* of the offsets of DIEs */
    GHashTable *units;   /* those looked into, by offset */
};

static void unit_free(void *data)
{
    struct unit *unit = data;

    g_array_unref(unit->functions);
    line_table_free(unit->lines);
    g_free(unit);
}

/* libdw inflates every debug section that it knows, and opens whatever file .gnu_debugaltlink names. */
static void prepare_sections(struct source *source, Elf *elf)
{
    static const char *const unwanted[] = {
        ".debug_loc",     ".debug_loclists", ".debug_macro",
        ".debug_macinfo", ".debug_aranges",  ".debug_pubnames",
        ".debug_types",   ".debug_frame",    NULL,
    };
    GElf_Shdr header;
    const char *name;

    for (Elf_Scn *section = NULL; (section = sections_next(elf, section, &header, &name));) {
        if (g_strv_contains(unwanted, name) || strstr(name, "debugaltlink")) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (g_str_has_prefix(name, ".debug_")) {
            g_ptr_array_add(source->inflated, sections_inflate(section));
        }
    }
}

static Dwarf *open_dwarf(struct source *source, Elf *elf)
{
    if (!elf)
        return NULL;
    prepare_sections(source, elf);
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1) /* else the linker discarded the code */
            ranges_add(ranges, start, end, dwarf_dieoffset(die));
}

struct source *source_open(Elf *elf, Elf *supplement)
{
    struct source *source = g_new0(struct source, 1);
    Dwarf_Die unit;

    source->inflated = g_ptr_array_new_with_free_func(g_free);
    source->dwarf = open_dwarf(source, elf);
    source->supplement = open_dwarf(source, supplement);
    source->line_sections =
        (struct line_sections){sections_content(elf, ".debug_line"), sections_content(elf, ".debug_str"),
                               sections_content(elf, ".debug_line_str")};
    source->unit_ranges = ranges_new();
    source->units = g_hash_table_new_full(NULL, NULL, NULL, unit_free);
    if (source->dwarf && source->supplement)
        dwarf_setalt(source->dwarf, source->supplement);
    /* Asking for the last result too would make libdw open the .dwo files that units name. */
    for (Dwarf_CU *at = NULL; dwarf_get_units(source->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        add_ranges(source->unit_ranges, &unit);
    ranges_sort(source->unit_ranges);
    return source;
}

void source_close(struct source *source)
{
    g_hash_table_unref(source->units);
    g_array_unref(source->unit_ranges);
    dwarf_end(source->dwarf);
    dwarf_end(source->supplement);
    g_ptr_array_unref(source->inflated);
    g_free(source);
}

static bool may_hold_functions(int tag, int language)
{
    bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;

    return !is_c && (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
                     tag == DW_TAG_structure_type || tag == DW_TAG_enumeration_type ||
                     tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block);
}

static GArray *index_functions(Dwarf_Die *unit)
{
    GArray *functions = ranges_new();
    int language = dwarf_srclang(unit);
    Dwarf_Die path[MAX_NESTING];
    int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;

    while (depth >= 0) {
        int tag = dwarf_tag(&path[depth]);

        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &path[depth]);
        if (may_hold_functions(tag, language) && depth + 1 < MAX_NESTING &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
    ranges_sort(functions);
    return functions;
}

static bool find_die(struct source *source, const GArray *ranges, uint64_t address, Dwarf_Die *die)
{
    const struct range *range = ranges_find(ranges, address);

    return range && dwarf_offdie(source->dwarf, range->item, die);
}

static struct unit *find_unit(struct source *source, uint64_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Word lines = UINT64_MAX;
    Dwarf_Die die;

    if (!find_die(source, source->unit_ranges, address, &die))
        return NULL;

    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(&die));
    struct unit *unit = g_hash_table_lookup(source->units, key);
    if (unit)
        return unit;
    dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &lines);
    unit = g_new(struct unit, 1);
    unit->functions = index_functions(&die);
    unit->lines = line_table_new(&source->line_sections, lines,
                                 dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute)));
    g_hash_table_insert(source->units, key, unit);
    return unit;
}

/* Moves from a scope to the one directly inside it that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static struct place place_of(Dwarf_Die *function)
{
    static const unsigned name_attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    struct place place = {0};
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < G_N_ELEMENTS(name_attributes) && !place.name; i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(function, name_attributes[i], &attribute));

        /* A linkage name that is not mangled is an alias for the assembler, such as __GI_memcpy. */
        if (name && (name_attributes[i] == DW_AT_name || g_str_has_prefix(name, "_Z") ||
                     g_str_has_prefix(name, "_R")))
            place.name = name;
    }
    dwarf_decl_line(function, &place.first_line);
    return place;
}

static void locate_call(const struct unit *unit, Dwarf_Die *call, struct place *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;

    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0)
        caller->path = line_table_path(unit->lines, file);
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0)
        caller->line = (int)MIN(line, G_MAXINT);
}

void source_describe(struct source *source, uint64_t address, GArray *places)
{
    const struct unit *unit = find_unit(source, address);
    struct place place = {0};
    Dwarf_Die scope;
    uint64_t file;

    if (unit && find_die(source, unit->functions, address, &scope)) {
        place = place_of(&scope);
        for (int depth = 0; depth < MAX_NESTING && descend(&scope, address); depth++) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            locate_call(unit, &scope, &place);
            g_array_append_val(places, place);
            place = place_of(&scope);
        }
    }
    if (unit && line_table_find(unit->lines, address, &file, &place.line))
        place.path = line_table_path(unit->lines, file);
    g_array_append_val(places, place);
}
