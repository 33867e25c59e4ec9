/* What depends on the processor. arch_x86_64.c is the one implementation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

enum {
    ARCH_PAGE_SIZE = 4096,
    ARCH_ELF_MACHINE = 62,
    ARCH_RELOCATION_GOT = 6,
    ARCH_RELOCATION_RELATIVE = 8,
};

/* As PTRACE_GETREGSET gives them. Only arch_ files look inside. */
struct registers {
    struct user_regs_struct saved;
};

uint64_t arch_pc(const struct registers *registers);
uint64_t arch_sp(const struct registers *registers);
uint64_t arch_thread_pointer(const struct registers *registers);

/* The system call that a stop or a signal woke the thread from, with its arguments; or -1. */
long arch_interrupted_call(const struct registers *registers, uint64_t arguments[6]);

/* For PTRACE_PEEKUSER: the system call that a thread was stopped on its way out of, or -1, and its result. */
enum {
    ARCH_USER_SYSCALL = offsetof(struct user, regs.orig_rax),
    ARCH_USER_SYSCALL_RESULT = offsetof(struct user, regs.rax),
};

/* The kernel's "start again, unless a signal handler runs". */
enum {
    ERESTARTNOHAND = 514
};

/* For a thread on its way out of write(). If that wrote only a part, sets it to write the rest, and returns
 * the descriptor; else -1. */
int arch_restart_short_write(struct registers *registers);

/* Adds to the result of the call that the thread is leaving, and has the kernel neither start nor restart
 * one. */
void arch_finish_call(struct registers *registers, uint64_t more);

/* Among bytes of stack from `address` up, finds a signal frame that leads off an alternate signal stack.
 * Returns the stack pointer that it holds, or 0. */
uint64_t arch_interrupted_sp(const uint8_t *stack, size_t size, uint64_t address);

/* The global variable that a function reads first, given its code and address; 0 if there is none.
 * This finds the static variables behind small exported functions in stripped binaries. */
uint64_t arch_first_global(const uint8_t *code, size_t size, uint64_t address);

/* The offset of the member that a function reads first of the struct in its first argument; or 0. */
int32_t arch_first_member(const uint8_t *code, size_t size);

/* The start of the block that a pthread_t points to, by musl's names. In glibc's the first and the third
 * word both point to the block. */
struct arch_pthread_head {
    uint64_t self, dtv, previous, next, sysinfo, canary;
    int32_t tid, error;
    int32_t old_tid; /* up to musl 1.2.1, where `tid` is always 0 */
};

enum {
    ARCH_GLIBC_TID = 720 /* its offset in that block */
};
