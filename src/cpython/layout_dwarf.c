/* Finds the fields of fields.inc in debug information: the target's own, or that of compiled headers. */
#include "cpython/layout.h"

#include <dwarf.h>
#include <glib.h>

enum {
    MAX_ANONYMOUS_NESTING = 4
};

static const struct {
    const char *paths, *published;
} descriptions[] = {
#define FIELD(name, paths, published) {paths, "_Py_DebugOffsets." published},
#include "cpython/fields.inc"
#undef FIELD
};

/* Adds the complete types that are not in `types` yet, by name. */
static void index_types(Dwarf *dwarf, GHashTable *types)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, die, type;

    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        for (int end = dwarf_child(&root, &die); !end; end = dwarf_siblingof(&die, &die)) {
            int tag = dwarf_tag(&die);
            const char *name =
                tag == DW_TAG_structure_type || tag == DW_TAG_typedef ? dwarf_diename(&die) : NULL;

            if (name && !g_hash_table_contains(types, name) && dwarf_peel_type(&die, &type) == 0 &&
                dwarf_haschildren(&type) > 0)
                g_hash_table_insert(types, (char *)name, g_memdup2(&type, sizeof type));
        }
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;

    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word position_in_bits(Dwarf_Die *member)
{
    Dwarf_Word bits =
        number_of(member, DW_AT_data_member_location) * 8 + number_of(member, DW_AT_data_bit_offset);

    /* Before DWARF 5, a bit field counts from the top of its unit. */
    if (dwarf_hasattr(member, DW_AT_bit_offset))
        bits += dwarf_bytesize(member) * 8 - dwarf_bitoffset(member) - dwarf_bitsize(member);
    return bits;
}

/* Looks inside anonymous members too. Adds the member's position to `bits`. */
/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it */
static bool find_member(Dwarf_Die *type, const char *name, int nesting, Dwarf_Die *found, Dwarf_Word *bits)
{
    Dwarf_Die member, inner;

    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *member_name = dwarf_diename(&member);

        if (member_name && !strcmp(member_name, name))
            *found = member;
        else if (member_name || nesting == MAX_ANONYMOUS_NESTING || !type_of(&member, &inner) ||
                 !find_member(&inner, name, nesting + 1, found, bits))
            continue;
        *bits += position_in_bits(&member);
        return true;
    }
    return false;
}

static int32_t resolve_path(GHashTable *types, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, ".", 0);
    const Dwarf_Die *outermost = g_hash_table_lookup(types, names[0]);
    Dwarf_Word bits = 0;
    Dwarf_Die type, member;

    if (!outermost)
        return NO_FIELD;
    type = *outermost;
    if (!names[1])
        return dwarf_bytesize(&type);
    for (char **name = names + 1; *name; name++) {
        if (!find_member(&type, *name, 0, &member, &bits) || !type_of(&member, &type))
            return NO_FIELD;
        if (dwarf_tag(&type) == DW_TAG_array_type)
            type_of(&type, &type);
    }
    return (int32_t)((dwarf_hasattr(&member, DW_AT_bit_size) ? bits : bits / 8) & INT32_MAX);
}

static int32_t resolve_first(GHashTable *types, const char *paths)
{
    g_auto(GStrv) choices = g_strsplit(paths, " ", 0);
    int32_t offset = NO_FIELD;

    for (char **path = choices; *path && !has(offset); path++)
        offset = resolve_path(types, *path);
    return offset;
}

bool layout_from_dwarf(Dwarf *dwarf, struct layout *layout, struct layout *published)
{
    g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    index_types(dwarf, types);
    index_types(dwarf_getalt(dwarf), types);
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        layout->fields[field] = resolve_first(types, descriptions[field].paths);
        published->fields[field] = resolve_path(types, descriptions[field].published);
    }
    return has(layout->thread_next) && has(layout->frame_code) && has(layout->code_name);
}
