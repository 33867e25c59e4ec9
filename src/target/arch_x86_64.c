#include "target/arch.h"

#include <errno.h>
#include <sys/ucontext.h>

#include "base/cursor.h"

uint64_t arch_pc(const struct registers *registers)
{
    return registers->saved.rip;
}

uint64_t arch_thread_pointer(const struct registers *registers)
{
    return registers->saved.fs_base;
}

long arch_interrupted_call(const struct registers *registers, uint64_t arguments[6])
{
    enum {
        FIRST_RESTART = 512, /* the kernel's own error numbers, for a call that is to start again */
        LAST_RESTART = 516,
    };
    const struct user_regs_struct *saved = &registers->saved;
    const uint64_t passed[] = {saved->rdi, saved->rsi, saved->rdx, saved->r10, saved->r8, saved->r9};
    uint64_t error = -saved->rax;

    memcpy(arguments, passed, sizeof passed);
    return error == EINTR || (error >= FIRST_RESTART && error <= LAST_RESTART) ? (long)saved->orig_rax : -1;
}

uint64_t arch_sp(const struct registers *registers)
{
    return registers->saved.rsp;
}

int arch_restart_short_write(struct registers *registers)
{
    struct user_regs_struct *saved = &registers->saved;

    if ((int64_t)saved->rax <= 0 || saved->rax >= saved->rdx)
        return -1;
    saved->rsi += saved->rax;
    saved->rdx -= saved->rax;
    saved->rax = -ERESTARTNOHAND;
    return (int)saved->rdi;
}

void arch_finish_call(struct registers *registers, uint64_t more)
{
    registers->saved.rax += more;
    registers->saved.orig_rax = -1;
}

uint64_t arch_interrupted_sp(const uint8_t *stack, size_t size, uint64_t address)
{
    enum {
        ALIGNMENT = 16,
        USER_CODE_SEGMENT = 0x33,
    };
    struct {
        uint64_t flags, link, base, stack_flags, size;
        uint64_t registers[REG_CSGSFS + 1];
    } context; /* the start of a ucontext_t */

    for (size_t at = -address % ALIGNMENT; at + sizeof context <= size; at += ALIGNMENT) {
        memcpy(&context, stack + at, sizeof context);
        if (!context.link && (uint16_t)context.registers[REG_CSGSFS] == USER_CODE_SEGMENT &&
            address - context.base < context.size && address + at - context.base < context.size &&
            context.registers[REG_RSP] - context.base >= context.size)
            return context.registers[REG_RSP];
    }
    return 0;
}

uint64_t arch_first_global(const uint8_t *code, size_t size, uint64_t address)
{
    enum {
        MOV_LOAD = 0x8b,
        COMPARE_WITH_BYTE = 0x83,
        MODRM_WITHOUT_REGISTER = 0xc7,
        RIP_RELATIVE = 0x05,
    };

    for (size_t at = 0; at + 6 <= size; at++) {
        bool compares = code[at] == COMPARE_WITH_BYTE;

        if ((compares || code[at] == MOV_LOAD) && (code[at + 1] & MODRM_WITHOUT_REGISTER) == RIP_RELATIVE) {
            struct cursor operand = cursor_over(code + at + 2, 4);
            uint64_t next_instruction = address + at + 6 + compares;

            return next_instruction + (int32_t)cursor_uint(&operand, 4);
        }
    }
    return 0;
}

int32_t arch_first_member(const uint8_t *code, size_t size)
{
    static const uint8_t load_into_result[] = {0x48, 0x8b, 0x87}; /* mov rax, [rdi + offset] */
    const uint8_t *found = memmem(code, size, load_into_result, sizeof load_into_result);
    struct cursor operand = cursor_over(found, found ? code + size - found : 0);

    cursor_take(&operand, sizeof load_into_result);
    return (int32_t)cursor_uint(&operand, 4);
}
