#include "target/arch_unwind.h"

#include <elf.h>
#include <glib.h>

#include "base/cursor.h"

enum {
    WORD = 8,
    RAX = 0,
    REX_W = 8,
    REX_R = 4,
    REX_B = 1,
    MODE_REGISTER = 3,
};

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define VZEROUPPER "\xc5\xf8\x77"
#define PUSH_RBP "\x55"
#define MOV_RSP_TO_RBP "\x48\x89\xe5"
#define SYSCALL "\x0f\x05"
#define TEST_RAX "\x48\x85\xc0"
#define BND "\xf2"
#define JUMP_THROUGH_POINTER "\xff\x25"

const uint8_t arch_preserved[ARCH_PRESERVED_COUNT] = {ARCH_FP, 3, 12, 13, 14, 15};
const uint8_t arch_syscall_arguments[ARCH_SYSCALL_ARGUMENTS] = {5, 4, 1, 10, 8, 9};

const struct unwind_rule arch_frame_pointer_rule = {
    .cfa_register = ARCH_FP, .cfa_offset = 16, .return_at = -8, .saved_at = {-16}, .clobbers = true};

struct register_set arch_register_set(const struct registers *registers)
{
    const struct user_regs_struct *r = &registers->saved;

    return (struct register_set){
        .value = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9, r->r10,
                  r->r11, r->r12, r->r13, r->r14, r->r15, r->rip},
        .known = (1U << ARCH_REGISTER_COUNT) - 1,
    };
}

struct unwind_rule arch_rule_for_size(int32_t size)
{
    return (struct unwind_rule){.cfa_register = ARCH_SP, .cfa_offset = size, .return_at = -WORD};
}

size_t arch_absolute_relocation_size(uint32_t type)
{
    return type == R_X86_64_64 ? 8 : type == R_X86_64_32 || type == R_X86_64_32S ? 4 : 0;
}

static bool skip(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);

    return cursor_left(code) >= size && !memcmp(code->next, bytes, size) && cursor_take(code, size);
}

static int32_t take_signed(struct cursor *code, size_t size)
{
    uint64_t value = cursor_uint(code, size);

    return size == 1 ? (int8_t)value : (int32_t)value;
}

/* From the number in an instruction to DWARF's. */
static uint8_t dwarf_number(unsigned low_bits, bool extended)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};

    return extended ? 8 + (low_bits & 7) : first_eight[low_bits & 7];
}

struct instruction {
    uint8_t opcode;
    uint8_t extension;    /* the middle bits of ModRM, where they extend the opcode */
    uint8_t reg, base;    /* the operands; `base` is ARCH_PC for an address that is not register + offset */
    bool wide, in_memory; /* 64-bit; `base` is an address */
    int32_t displacement, immediate;
};

static void decode_operands(struct cursor *code, uint8_t rex, struct instruction *instruction)
{
    uint8_t modrm = cursor_uint(code, 1), mode = modrm >> 6, base = modrm & 7;
    bool indexed = false;

    instruction->extension = modrm >> 3 & 7;
    instruction->reg = dwarf_number(modrm >> 3, rex & REX_R);
    instruction->in_memory = mode != MODE_REGISTER;
    if (instruction->in_memory && base == 4) {
        uint8_t sib = cursor_uint(code, 1);

        base = sib & 7;
        indexed = (sib >> 3 & 7) != 4 || rex & 2;
    }

    bool absolute = mode == 0 && base == 5;
    instruction->base = absolute || indexed ? ARCH_PC : dwarf_number(base, rex & REX_B);
    if (mode == 1 || mode == 2 || absolute)
        instruction->displacement = take_signed(code, mode == 1 ? 1 : 4);
}

/* After the escape byte 0x0f. None of these touches the stack pointer, so only their length matters. */
static bool skip_two_byte_instruction(struct cursor *code, uint8_t rex)
{
    static const char with_operands[] = "\x10\x11\x16\x1f\x28\x29\x57\x6c\x6e\x6f\x7e\x7f\xaf\xb6\xb7\xbe\xbf"
                                        "\xd6\xef";
    uint8_t opcode = cursor_uint(code, 1);

    if ((opcode & 0xf0) == 0x80) /* a conditional jump */
        return cursor_take(code, 4);
    decode_operands(code, rex, &(struct instruction){0});
    if (opcode == 0xba) /* a test of one bit */
        return cursor_take(code, 1);
    return (opcode & 0xf0) == 0x40 || memchr(with_operands, opcode, sizeof with_operands - 1);
}

/* Knows the instructions that prologues are made of, and those that compilers mix into them. */
static bool decode(struct cursor *code, struct instruction *instruction)
{
    while (skip(code, ENDBR64) || skip(code, VZEROUPPER) || skip(code, "\x64") /* %fs: */)
        continue;

    bool is_vector = skip(code, "\x66") || skip(code, "\xf2") || skip(code, "\xf3");
    uint8_t opcode = cursor_uint(code, 1), rex = 0;
    if ((opcode & 0xf0) == 0x40) {
        rex = opcode;
        opcode = cursor_uint(code, 1);
    }
    *instruction = (struct instruction){.opcode = opcode, .wide = rex & REX_W};

    if (opcode == 0x0f || is_vector)
        return opcode == 0x0f && skip_two_byte_instruction(code, rex) && !code->overrun;

    bool arithmetic = opcode < 0x40 && (opcode & 7) < 4;
    if ((opcode & 0xf0) == 0x50 || (opcode & 0xf8) == 0xb8) { /* push, pop; mov of a constant */
        instruction->opcode &= 0xf8;
        instruction->reg = dwarf_number(opcode, rex & REX_B);
        cursor_take(code, opcode < 0xb8 ? 0 : instruction->wide ? 8 : 4);
    } else if (arithmetic || opcode == 0x63 || opcode == 0x8d || (opcode >= 0x84 && opcode <= 0x8b)) {
        decode_operands(code, rex, instruction);
        /* A move between registers has two encodings. */
        if (opcode == 0x8b && !instruction->in_memory)
            *instruction = (struct instruction){.opcode = 0x89,
                                                .wide = instruction->wide,
                                                .reg = instruction->base,
                                                .base = instruction->reg};
    } else if (opcode == 0x80 || opcode == 0x81 || opcode == 0x83 || opcode == 0xc1 || opcode == 0xc7) {
        decode_operands(code, rex, instruction);
        instruction->immediate = take_signed(code, opcode == 0x81 || opcode == 0xc7 ? 4 : 1);
    } else if ((opcode & 0xf0) == 0x70) { /* a conditional jump: an early way out */
        cursor_take(code, 1);
    } else {
        return false;
    }
    return !code->overrun;
}

static void note_saved(struct unwind_rule *rule, uint8_t reg, int32_t offset)
{
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++)
        if (arch_preserved[i] == reg && !rule->saved_at[i])
            rule->saved_at[i] = offset;
}

static bool is_preserved(uint8_t reg)
{
    return memchr(arch_preserved, reg, ARCH_PRESERVED_COUNT);
}

/* Returns false where the prologue is over. */
static bool follow(const struct instruction *at, struct prologue *prologue, struct unwind_rule *by_copy)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5,
        LARGEST_STEP = 1 << 20,
    };
    bool on_sp = at->base == ARCH_SP && at->wide;

    if (at->opcode == 0x50) {
        prologue->size += WORD;
        if (!prologue->size_varies)
            note_saved(&prologue->rule, at->reg, -prologue->size);
    } else if (at->opcode == 0x89 && at->wide && !at->in_memory && at->reg == ARCH_SP) {
        if (is_preserved(at->base) && by_copy->cfa_register == ARCH_SP)
            *by_copy = (struct unwind_rule){.cfa_register = at->base, .cfa_offset = prologue->size};
    } else if (on_sp && at->in_memory) {
        if (at->opcode == 0x89 && !prologue->size_varies && at->displacement >= 0)
            note_saved(&prologue->rule, at->reg, at->displacement - prologue->size);
    } else if (on_sp) {
        bool by_constant = at->opcode == 0x81 || at->opcode == 0x83;
        int64_t step = at->extension == SUB   ? at->immediate
                       : at->extension == ADD ? -(int64_t)at->immediate
                                              : 0;
        bool probes_in_loop = at->opcode == 0x39;

        if (by_constant && step > 0 && step < LARGEST_STEP)
            prologue->size += (int32_t)step;
        else if (at->opcode == 0x29 || probes_in_loop || (by_constant && at->extension == AND))
            prologue->size_varies = true;
        else
            return false;
        prologue->is_whole = true;
    }
    return at->opcode != 0x58;
}

bool arch_analyze_prologue(const uint8_t *code, size_t size, struct prologue *prologue)
{
    struct cursor cursor = cursor_over(code, MIN(size, ARCH_CODE_WINDOW));
    struct unwind_rule by_copy = arch_rule_for_size(0); /* through a register that copies the stack pointer */
    struct instruction instruction;

    *prologue = (struct prologue){.rule = arch_rule_for_size(WORD), .size = WORD};
    while (decode(&cursor, &instruction) && follow(&instruction, prologue, &by_copy))
        continue;
    /* A direct or an indirect call. */
    prologue->is_whole |= !cursor_left(&cursor) || instruction.opcode == 0xe8 ||
                          (instruction.opcode == 0xff && (cursor_uint(&cursor, 1) >> 3 & 7) == 2);

    bool has_frame_pointer = by_copy.cfa_register == ARCH_FP && by_copy.cfa_offset == 2 * WORD;
    bool use_copy = prologue->size_varies || has_frame_pointer;
    prologue->rule.cfa_register = use_copy ? by_copy.cfa_register : ARCH_SP;
    prologue->rule.cfa_offset = use_copy ? by_copy.cfa_offset : prologue->size;
    return prologue->rule.cfa_offset > 0;
}

size_t arch_find_entry(const uint8_t *code, size_t size)
{
    /* Each of the two ways to write mov rbp, rsp and sub rsp, after a push; then the long sub rsp alone.
     * The short one alone is more often the alignment of a call. */
    static const char *const openings[] = {"\x55\x48\x89\xe5", "\x55\x48\x8b\xec", "\x55\x48\x83\xec",
                                           "\x55\x48\x81\xec", "\x48\x81\xec"};

    for (size_t at = 0; at < size; at++)
        for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
            struct cursor rest = cursor_over(code + at, size - at);

            if (skip(&rest, openings[i]))
                return at;
        }
    return 0;
}

bool arch_may_vary_frame(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 3 <= size; at++) {
        bool from_register = code[at + 1] == 0x29 || code[at + 1] == 0x89; /* sub, mov */
        bool masks = (code[at + 1] | 2) == 0x83 && code[at + 2] == 0xe4;

        if ((code[at] | REX_R) == 0x4c && (masks || (from_register && (code[at + 2] & 0xc7) == 0xc4)))
            return true;
    }
    return false;
}

static bool moves_sp(const struct instruction *instruction)
{
    return instruction->opcode == 0x50 || instruction->reg == ARCH_SP ||
           (instruction->base == ARCH_SP && !instruction->in_memory);
}

/* Nothing but pops moves the stack pointer between here and a return or a tail call. */
bool arch_rule_in_epilogue(const uint8_t *bytes, size_t size, struct unwind_rule *rule)
{
    struct cursor code = cursor_over(bytes, size);
    uint8_t popped[ARCH_PRESERVED_COUNT + 1];
    struct instruction instruction;
    int count = 0;

    for (struct cursor rest = code; decode(&rest, &instruction); code = rest) {
        if (instruction.opcode == 0x58 && count < (int)G_N_ELEMENTS(popped))
            popped[count++] = instruction.reg;
        else if (instruction.opcode == 0x58 || moves_sp(&instruction))
            return false;
    }
    while (skip(&code, ENDBR64) || skip(&code, VZEROUPPER) || skip(&code, "\xf8") || skip(&code, "\xf9"))
        continue; /* the last two set the carry flag */

    /* The jumps of the linker's and libffi's stubs always leave the function; others, only after pops. */
    bool leaves = skip(&code, "\xc3") || skip(&code, "\xf3\xc3") || skip(&code, JUMP_THROUGH_POINTER) ||
                  skip(&code, BND JUMP_THROUGH_POINTER) || skip(&code, "\x49\xff\xe3");
    bool jumps = skip(&code, "\xe9") || skip(&code, "\xff\xe0");
    if (!leaves && !(jumps && count && is_preserved(popped[count - 1])))
        return false;
    *rule = arch_rule_for_size((count + 1) * WORD);
    for (int i = 0; i < count; i++)
        note_saved(rule, popped[i], i * WORD - rule->cfa_offset);
    return true;
}

bool arch_realigns_through(uint8_t reg)
{
    return reg == 10 || reg == 13;
}

bool arch_rule_at_edge(const uint8_t *code, size_t size, struct unwind_rule *rule)
{
    struct cursor cursor = cursor_over(code, size);

    if (arch_rule_in_epilogue(code, size, rule))
        return true;
    *rule = arch_rule_for_size(WORD);
    skip(&cursor, ENDBR64);
    return skip(&cursor, PUSH_RBP MOV_RSP_TO_RBP);
}

bool arch_is_newborn(const uint8_t *code, const struct register_set *registers)
{
    if (!register_known(registers, RAX) || registers->value[RAX] != 0)
        return false;
    /* syscall; test %rax, %rax; jl error; jz child; ret */
    for (size_t behind = strlen(SYSCALL); behind <= strlen(SYSCALL TEST_RAX) + 2; behind++) {
        struct cursor cursor = cursor_over(code + ARCH_CLONE_REACH - behind, ARCH_CLONE_REACH);

        if (skip(&cursor, SYSCALL TEST_RAX "\x7c") && cursor_take(&cursor, 1) &&
            skip(&cursor, "\x74\x01\xc3"))
            return true;
    }
    return false;
}

bool arch_rule_in_trampoline(const uint8_t *code, struct unwind_rule *rule)
{
    static const struct {
        const char *bytes;
        bool saves_rbp;
    } shapes[] = {
        {"\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3", false},
        {PUSH_RBP MOV_RSP_TO_RBP "\xff\xd1\x5d\xc3", true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        size_t size = strlen(shapes[i].bytes);

        for (size_t offset = 0; offset < size; offset++) {
            bool inside = offset > 0 && offset < size - 1; /* past the first instruction, before the last */

            if (memcmp(code + ARCH_TRAMPOLINE_REACH - offset, shapes[i].bytes, size) != 0)
                continue;
            *rule = arch_rule_for_size(inside ? 2 * WORD : WORD);
            rule->saved_at[0] = inside && shapes[i].saves_rbp ? -2 * WORD : 0;
            return true;
        }
    }
    /* Builds with control-flow protection put one instruction in front. */
    *rule = arch_rule_for_size(WORD);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        struct cursor ahead = cursor_over(code + ARCH_TRAMPOLINE_REACH, ARCH_TRAMPOLINE_REACH);

        if (skip(&ahead, ENDBR64) && skip(&ahead, shapes[i].bytes))
            return true;
    }
    return false;
}

bool arch_decode_call(const uint8_t *code, uint64_t return_address, uint64_t *target)
{
    const uint8_t *end = code + ARCH_LONGEST_CALL;

    *target = 0;
    if (end[-5] == 0xe8) {
        struct cursor operand = cursor_over(end - 4, 4);

        *target = return_address + take_signed(&operand, 4);
        return true;
    }
    for (size_t length = 2; length <= ARCH_LONGEST_CALL; length++) {
        struct cursor operands = cursor_over(end - length + 1, length - 1);
        struct instruction call;

        decode_operands(&operands, 0, &call);
        if (*(end - length) == 0xff && call.extension == 2 && !operands.overrun && !cursor_left(&operands))
            return true;
    }
    return false;
}

uint64_t arch_stub_pointer(const uint8_t *code, size_t size, uint64_t address)
{
    struct cursor cursor = cursor_over(code, size);

    skip(&cursor, ENDBR64);
    skip(&cursor, BND);
    if (!skip(&cursor, JUMP_THROUGH_POINTER))
        return 0;

    int32_t distance = take_signed(&cursor, 4);
    return address + (cursor.next - code) + distance;
}
