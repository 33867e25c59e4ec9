#include "native/cfi.h"

#include <dwarf.h>
#include <gelf.h>

#include "base/cursor.h"
#include "native/expression.h"

struct index_entry {
    int32_t function, description; /* from the start of .eh_frame_hdr */
};

struct cfi {
    Dwarf_CFI *table;
    const uint8_t *index; /* of index_entry, sorted */
    size_t index_count;
    uint64_t index_address;
    Elf *own_elf; /* around a bare .eh_frame */
    void *own_image;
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

    Elf *elf = elf_memory(image, sizeof start + size);
    struct cfi *cfi = cfi_of_elf(elf);
    cfi->own_elf = elf;
    cfi->own_image = image;
    return cfi;
}

void cfi_free(struct cfi *cfi)
{
    dwarf_cfi_end(cfi->table);
    elf_end(cfi->own_elf);
    g_free(cfi->own_image);
    g_free(cfi);
}

uint64_t cfi_function_start(const struct cfi *cfi, uint64_t pc)
{
    uint64_t found = 0;

    for (size_t low = 0, high = cfi->index ? cfi->index_count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        struct index_entry entry;

        memcpy(&entry, cfi->index + middle * sizeof entry, sizeof entry);
        if (cfi->index_address + entry.function <= pc) {
            found = cfi->index_address + entry.function;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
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

static bool make_plain(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    Dwarf_Op space[3], *ops;
    size_t count;

    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number >= ARCH_REGISTER_COUNT)
        return false;
    rule->cfa_register = ops->number;
    rule->cfa_offset = (int32_t)ops->number2;
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++)
        if (!plain_offset(frame, arch_preserved[i], &rule->saved_at[i]))
            return false;

    bool sp_is_cfa = dwarf_frame_register(frame, ARCH_SP, space, &ops, &count) == 0 && count == 2 &&
                     ops[1].atom == DW_OP_stack_value;
    return sp_is_cfa && plain_offset(frame, ARCH_PC, &rule->return_at);
}

struct cfi_row cfi_find_row(struct cfi *cfi, uint64_t pc)
{
    struct cfi_row row = {.kind = ROW_NONE};
    Dwarf_Op space[3], *ops;
    size_t count;

    if (dwarf_cfi_addrframe(cfi->table, pc, &row.expressions) != 0)
        return (struct cfi_row){.kind = ROW_NONE};
    dwarf_frame_info(row.expressions, NULL, NULL, &row.signal);
    if (dwarf_frame_register(row.expressions, ARCH_PC, space, &ops, &count) == 0 && count == 0)
        row.kind = ROW_OUTERMOST;
    else
        row.kind = !row.signal && make_plain(row.expressions, &row.rule) ? ROW_PLAIN : ROW_EXPRESSIONS;
    if (row.kind != ROW_EXPRESSIONS)
        cfi_row_clear(&row);
    return row;
}

void cfi_row_clear(struct cfi_row *row)
{
    g_clear_pointer(&row->expressions, free);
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

static bool apply_expressions(Dwarf_Frame *frame, const struct snapshot *stack, struct register_set *set)
{
    struct expression_context context = {.registers = set, .stack = stack};
    struct register_set caller = {0};
    Dwarf_Op space[3], *ops;
    size_t count;
    uint64_t value;

    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !expression_value(ops, count, &context, &context.cfa))
        return false;
    for (int number = 0; number < ARCH_REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number, space, &ops, &count) != 0)
            continue;
        if (count && expression_content(ops, count, &context, &value))
            register_put(&caller, number, value);
        else if (!count && memchr(arch_preserved, number, ARCH_PRESERVED_COUNT) &&
                 register_known(set, number))
            register_put(&caller, number, set->value[number]);
    }
    if (!register_known(&caller, ARCH_PC) || !register_known(&caller, ARCH_SP))
        return false;
    *set = caller;
    return true;
}

bool cfi_apply_row(const struct cfi_row *row, const struct snapshot *stack, struct register_set *set)
{
    if (row->kind == ROW_PLAIN)
        return cfi_apply_rule(&row->rule, stack, set);
    return row->kind == ROW_EXPRESSIONS && apply_expressions(row->expressions, stack, set);
}
