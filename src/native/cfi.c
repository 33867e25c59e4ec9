#include "native/cfi.h"

#include <dwarf.h>
#include <gelf.h>

#include "base/cursor.h"
#include "native/sections.h"
#include "native/slow_path.h"

struct index_entry {
    int32_t function, description; /* from the start of .eh_frame_hdr */
};

struct cfi {
    Elf *elf;
    Dwarf_CFI *table;
    const uint8_t *index; /* of index_entry, sorted */
    size_t index_count;
    uint64_t index_address;
    void *own_image; /* of `elf`, if that was made around a bare .eh_frame */
    /* Made on first use */
    struct slow_path *slow_path;
    GArray *descriptions; /* the address of each FDE, if there is no index */
};

/* libdw searches this index too, but does not tell what it found. Linkers write it in one encoding. */
static void find_index(struct cfi *cfi, Elf *elf)
{
    static const uint8_t header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4};
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *data = segment.p_type == PT_GNU_EH_FRAME
                             ? elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE)
                             : NULL;
        if (!data || data->d_size < sizeof header || memcmp(data->d_buf, header, sizeof header) != 0)
            continue;

        struct cursor cursor = cursor_over(data->d_buf, data->d_size);
        cursor_take(&cursor, sizeof header + sizeof(int32_t));
        cfi->index_count = cursor_uint(&cursor, sizeof(uint32_t));
        cfi->index = cursor_take(&cursor, cfi->index_count * sizeof(struct index_entry));
        cfi->index_address = segment.p_vaddr;
    }
}

struct cfi *cfi_of_elf(Elf *elf)
{
    struct cfi *cfi = g_new0(struct cfi, 1);

    cfi->elf = elf;
    cfi->table = dwarf_getcfi_elf(elf);
    find_index(cfi, elf);
    return cfi;
}

/* libdw takes a table only as a section of an ELF file. */
struct cfi *cfi_of_eh_frame(const void *bytes, size_t size, uint64_t address)
{
    struct image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        char names[16];
    } start = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = ARCH_ELF_MACHINE,
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct image, sections),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(struct image, names), .sh_size = 16},
        .sections[2] = {.sh_name = 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_addr = address,
                        .sh_offset = sizeof start,
                        .sh_size = size},
        .names = "\0.eh_frame",
    };
    char *image = g_malloc(sizeof start + size);

    memcpy(image, &start, sizeof start);
    memcpy(image + sizeof start, bytes, size);
    elf_version(EV_CURRENT);

    struct cfi *cfi = cfi_of_elf(elf_memory(image, sizeof start + size));
    cfi->own_image = image;
    return cfi;
}

void cfi_free(struct cfi *cfi)
{
    dwarf_cfi_end(cfi->table);
    g_clear_pointer(&cfi->slow_path, slow_path_free);
    g_clear_pointer(&cfi->descriptions, g_array_unref);
    if (cfi->own_image)
        elf_end(cfi->elf);
    g_free(cfi->own_image);
    g_free(cfi);
}

/* Zeroed if there is none. */
static struct index_entry find_entry(const struct cfi *cfi, uint64_t pc)
{
    struct index_entry found = {0};

    for (size_t low = 0, high = cfi->index ? cfi->index_count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        struct index_entry entry;

        memcpy(&entry, cfi->index + middle * sizeof entry, sizeof entry);
        if (cfi->index_address + entry.function <= pc) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

uint64_t cfi_function_start(const struct cfi *cfi, uint64_t pc)
{
    struct index_entry entry = find_entry(cfi, pc);

    return entry.function ? cfi->index_address + entry.function : 0;
}

/* Where a row has a register: 0 if it says nothing. False if that takes an expression. */
static bool plain_offset(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op space[3], *ops;
    size_t count;

    *offset = 0;
    if (dwarf_frame_register(frame, number, space, &ops, &count) != 0)
        return false;
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
        *offset = (int32_t)ops[1].number;
    return count == 0 || *offset;
}

static bool sp_is_cfa(Dwarf_Frame *frame)
{
    Dwarf_Op space[3], *ops;
    size_t count;

    return dwarf_frame_register(frame, ARCH_SP, space, &ops, &count) == 0 && count == 2 &&
           ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static bool make_plain(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number >= ARCH_REGISTER_COUNT)
        return false;
    rule->cfa_register = ops->number;
    rule->cfa_offset = (int32_t)ops->number2;
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++)
        if (!plain_offset(frame, arch_preserved[i], &rule->saved_at[i]))
            return false;
    return sp_is_cfa(frame) && plain_offset(frame, ARCH_PC, &rule->return_at);
}

/* libunwind uses register numbers as indexes unchecked, and lets a division overflow and trap. */
static bool is_harmless(const Dwarf_Op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t atom = ops[i].atom;
        uint64_t number = atom == DW_OP_regx || atom == DW_OP_bregx    ? ops[i].number
                          : atom >= DW_OP_reg0 && atom <= DW_OP_breg31 ? (atom - DW_OP_reg0) % 32U
                                                                       : 0;

        if (number >= ARCH_REGISTER_COUNT || atom == DW_OP_div)
            return false;
    }
    return true;
}

static bool suits_libunwind(Dwarf_Frame *frame)
{
    Dwarf_Op space[3], *ops;
    size_t count;

    if (dwarf_frame_info(frame, NULL, NULL, NULL) != ARCH_PC || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !count || !is_harmless(ops, count))
        return false;
    for (int number = 0; number < ARCH_REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number, space, &ops, &count) != 0 || !is_harmless(ops, count))
            return false;
        /* It would give a computed stack pointer as the address of one. */
        if (number == ARCH_SP && count && ops[count - 1].atom == DW_OP_stack_value && !sp_is_cfa(frame))
            return false;
    }
    return true;
}

struct cfi_row cfi_find_row(struct cfi *cfi, uint64_t pc)
{
    struct cfi_row row = {.kind = ROW_NONE, .cfi = cfi};
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op space[3], *ops;
    size_t count;

    if (dwarf_cfi_addrframe(cfi->table, pc, &frame) != 0)
        return row;
    dwarf_frame_info(frame, NULL, NULL, &row.signal);
    row.sp_is_kept = !sp_is_cfa(frame);
    if (dwarf_frame_register(frame, ARCH_PC, space, &ops, &count) == 0 && count == 0)
        row.kind = ROW_OUTERMOST;
    else if (!row.signal && make_plain(frame, &row.rule))
        row.kind = ROW_PLAIN;
    else
        row.kind = suits_libunwind(frame) ? ROW_SLOW : ROW_REFUSED;
    return row;
}

bool cfi_apply_rule(const struct unwind_rule *rule, const struct snapshot *stack, struct register_set *set)
{
    uint64_t pc;

    if (!register_known(set, rule->cfa_register))
        return false;

    uint64_t cfa = set->value[rule->cfa_register] + rule->cfa_offset;
    if (!snapshot_word(stack, cfa + rule->return_at, &pc))
        return false;

    uint32_t known = 0;
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++) {
        unsigned number = arch_preserved[i];

        if (rule->saved_at[i] ? snapshot_word(stack, cfa + rule->saved_at[i], &set->value[number])
                              : !rule->clobbers && register_known(set, number))
            known |= 1U << number;
    }
    set->known = known;
    register_put(set, ARCH_SP, cfa);
    register_put(set, ARCH_PC, pc);
    return true;
}

/* A file that was read from memory has no sections, so take the whole segment that the index points into. */
static struct eh_frame find_indexed_table(const struct cfi *cfi, uint64_t description)
{
    GElf_Phdr segment;
    size_t size;
    const uint8_t *file = (const uint8_t *)elf_rawfile(cfi->elf, &size);

    for (int i = 0; file && gelf_getphdr(cfi->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && description - segment.p_vaddr < segment.p_filesz &&
            segment.p_offset < size)
            return (struct eh_frame){file + segment.p_offset, MIN(segment.p_filesz, size - segment.p_offset),
                                     segment.p_vaddr};
    return (struct eh_frame){0};
}

static struct eh_frame list_descriptions(struct cfi *cfi)
{
    const uint8_t *ident = (const uint8_t *)elf_getident(cfi->elf, NULL);
    Elf_Scn *section = NULL;
    Dwarf_CFI_Entry entry;
    GElf_Shdr header;
    const char *name;

    cfi->descriptions = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    while ((section = sections_next(cfi->elf, section, &header, &name)) && !g_str_equal(name, ".eh_frame"))
        continue;

    Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return (struct eh_frame){0};
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0; at = next)
        if (!dwarf_cfi_cie_p(&entry))
            g_array_append_vals(cfi->descriptions, &(uint64_t){header.sh_addr + at}, 1);
    return (struct eh_frame){data->d_buf, data->d_size, header.sh_addr};
}

bool cfi_apply_slowly(const struct cfi_row *row, uint64_t pc, uint64_t bias, const struct snapshot *stack,
                      struct register_set *set)
{
    struct cfi *cfi = row->cfi;
    uint64_t indexed = cfi->index_address + find_entry(cfi, pc).description;

    if (!cfi->slow_path)
        cfi->slow_path =
            slow_path_new(cfi->index ? find_indexed_table(cfi, indexed) : list_descriptions(cfi));

    struct slow_step step = {.address = pc,
                             .bias = bias,
                             .descriptions = cfi->index ? &indexed : (const void *)cfi->descriptions->data,
                             .description_count = cfi->index ? 1 : cfi->descriptions->len,
                             .signal = row->signal,
                             .sp_is_kept = row->sp_is_kept};
    return slow_path_step(cfi->slow_path, &step, stack, set);
}
