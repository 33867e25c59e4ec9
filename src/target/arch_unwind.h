/* What unwinding needs to know of the processor: its registers, and a little of its machine code. */
#pragma once

#include "target/arch.h"

/* Registers go by their DWARF numbers. */
enum {
    ARCH_FP = 6,
    ARCH_SP = 7,
    ARCH_PC = 16,
    ARCH_REGISTER_COUNT = 17,
    ARCH_PRESERVED_COUNT = 6,
    ARCH_SYSCALL_ARGUMENTS = 6,
    ARCH_RED_ZONE = 128,    /* bytes below the stack pointer that may be in use */
    ARCH_LONGEST_CALL = 7,  /* of the call instructions that arch_decode_call knows */
    ARCH_CODE_WINDOW = 256, /* how much of a function the analyses below look at */
};

/* The registers that a function keeps for its caller. The frame pointer is the first. */
extern const uint8_t arch_preserved[ARCH_PRESERVED_COUNT];

extern const uint8_t arch_syscall_arguments[ARCH_SYSCALL_ARGUMENTS];

struct register_set {
    uint64_t value[ARCH_REGISTER_COUNT];
    uint32_t known; /* a bit for each */
};

static inline bool register_known(const struct register_set *set, uint64_t number)
{
    return number < ARCH_REGISTER_COUNT && set->known >> number & 1;
}

static inline void register_put(struct register_set *set, unsigned number, uint64_t value)
{
    set->value[number] = value;
    set->known |= 1U << number;
}

struct register_set arch_register_set(const struct registers *registers);

/* The plain way from a frame to its caller's. The CFA is the caller's stack pointer. */
struct unwind_rule {
    int32_t cfa_offset; /* from the value of `cfa_register` */
    uint8_t cfa_register;
    bool clobbers;                          /* preserved registers that were not saved are lost */
    int32_t return_at;                      /* from the CFA */
    int32_t saved_at[ARCH_PRESERVED_COUNT]; /* from the CFA; 0 if not saved */
};

/* For a frame that lies `size` bytes below its CFA, return address included, and has saved nothing. */
struct unwind_rule arch_rule_for_size(int32_t size);

/* For a frame that keeps a frame pointer. */
extern const struct unwind_rule arch_frame_pointer_rule;

struct prologue {
    struct unwind_rule rule;
    int32_t size;     /* from the stack pointer up to the CFA; the least, if `size_varies` */
    bool size_varies; /* it realigns its stack, or allocates there */
    bool is_whole;    /* else an unknown instruction may hide more of it */
};

/* Follows a function from its first byte through at most `size` bytes of its prologue. */
bool arch_analyze_prologue(const uint8_t *code, size_t size, struct prologue *prologue);

/* The offset of the first instructions that set up a frame; 0 if there are none. */
size_t arch_find_entry(const uint8_t *code, size_t size);

/* Whether any of this code may allocate on the stack or realign it. */
bool arch_may_vary_frame(const uint8_t *code, size_t size);

/* The rule where the next instructions leave no doubt: a function is being entered or left. */
bool arch_rule_at_edge(const uint8_t *code, size_t size, struct unwind_rule *rule);
bool arch_rule_in_epilogue(const uint8_t *code, size_t size, struct unwind_rule *rule); /* only the latter */

/* Whether compilers keep the CFA in this register while they realign the stack, and copy the return address
 * to the new place. */
bool arch_realigns_through(uint8_t reg);

/* Whether this is a new thread on its way out of glibc's clone(). Its parent runs the same few instructions,
 * so they have no CFI. `code` is the 2 * ARCH_CLONE_REACH bytes around the PC. */
enum {
    ARCH_CLONE_REACH = 12
};
bool arch_is_newborn(const uint8_t *code, const struct register_set *registers);

/* The rule inside one of the stubs of CPython's `-X perf`. `code` is the 2 * ARCH_TRAMPOLINE_REACH bytes
 * around the PC. */
enum {
    ARCH_TRAMPOLINE_REACH = 16
};
bool arch_rule_in_trampoline(const uint8_t *code, struct unwind_rule *rule);

/* Whether the ARCH_LONGEST_CALL bytes before `return_address` end in a call. `target` is 0 if the call is
 * indirect. */
bool arch_decode_call(const uint8_t *code, uint64_t return_address, uint64_t *target);

/* If the code at `address` is a stub that jumps through a pointer, the address of the pointer; else 0. */
uint64_t arch_stub_pointer(const uint8_t *code, size_t size, uint64_t address);

/* The width of an ELF relocation that stores symbol plus addend; 0 for other types. */
size_t arch_absolute_relocation_size(uint32_t type);
