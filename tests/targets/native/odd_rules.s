# Functions whose hand-written call frame information is more than offsets from a register. The escapes are
# DWARF's opcodes, spelled out above each.

.macro begin name
    .globl \name
    .protected \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

.macro spin
    mov $500000, %ecx
1:  dec %rcx
    jnz 1b
.endm

.section .note.GNU-stack, "", @progbits
.data
personality: .quad 0
.text

# Each calls the next, and none keeps a frame pointer.
begin odd_chain
    sub $8, %rsp;       .cfi_def_cfa_offset 16
    call by_branches
    add $8, %rsp;       .cfi_def_cfa_offset 8
end odd_chain

# The CFA is breg7 0; lit1; bra +1; neg; const1u 96; lit1; shr; lit0; or; plus. The personality routine is
# behind a pointer in writable data, as in C++.
begin by_branches
    .cfi_personality 0x9b, personality
    sub $40, %rsp;      .cfi_escape 0x0f, 14, 0x77, 0, 0x31, 0x28, 1, 0, 0x1f, 8, 96, 0x31, 0x25, 0x30, 0x21, 0x22
    call by_saved_sp
    add $40, %rsp;      .cfi_def_cfa %rsp, 8
end by_branches

# Realigned, with the complement of the old stack pointer on the stack: breg7 8; deref; not; plus_uconst 8.
begin by_saved_sp
    mov %rsp, %rax;     .cfi_def_cfa_register %rax
    sub $256, %rsp
    and $-256, %rsp
    mov %rax, 8(%rsp)
    notq 8(%rsp);       .cfi_escape 0x0f, 6, 0x77, 8, 0x06, 0x20, 0x23, 8
    call needs_rbx
    mov 8(%rsp), %rax
    not %rax;           .cfi_def_cfa %rax, 8
    mov %rax, %rsp;     .cfi_def_cfa_register %rsp
end by_saved_sp

# A plain rule, which holds only if the step before it restored rbx.
begin needs_rbx
    push %rbx;          .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16
    mov %rsp, %rbx;     .cfi_def_cfa_register %rbx
    sub $64, %rsp
    call hides_rbx
    mov %rbx, %rsp;     .cfi_def_cfa_register %rsp
    pop %rbx;           .cfi_def_cfa_offset 8; .cfi_restore %rbx
end needs_rbx

# The caller's rbx is a value: breg3 0; neg.
begin hides_rbx
    neg %rbx;           .cfi_escape 0x16, 3, 3, 0x73, 0, 0x1f
    push %rax;          .cfi_def_cfa_offset 16
    call by_registers
    pop %rax;           .cfi_def_cfa_offset 8
    neg %rbx;           .cfi_same_value %rbx
end hides_rbx

# As in longjmp(): the return address and the stack pointer are in registers, and the CFA is neither.
begin by_registers
    pop %rdx;           .cfi_def_cfa_offset 0; .cfi_register %rip, %rdx
    mov %rsp, %r8;      .cfi_register %rsp, %r8
    push $0
    push $0
    spin
    mov %r8, %rsp
    push %rdx
end by_registers

# These keep a frame pointer, which must not be used in place of their rules.
.macro bad name, rule:vararg
begin \name
.ifc \name, bad_signal
    .cfi_signal_frame
.endif
    push %rbp
    mov %rsp, %rbp;     .cfi_escape \rule
    spin
    pop %rbp
end \name
.endm

# The CFA is skip -3.
bad bad_loop, 0x0f, 3, 0x2f, 0xfd, 0xff
# The CFA is lit1; const1u 63; shl; const1s -1; div.
bad bad_division, 0x0f, 7, 0x31, 0x08, 63, 0x24, 0x09, 0xff, 0x1b
# The CFA is lit8; deref.
bad bad_address, 0x0f, 2, 0x38, 0x06
# The CFA is rsp + 16, and rbx is in register 2^28 - 1.
bad bad_register, 0x0e, 16, 0x09, 3, 0xff, 0xff, 0xff, 0x7f
# The caller is this very frame: the CFA is rsp, and the PC is breg16 0.
bad bad_standstill, 0x0e, 0, 0x16, 16, 2, 0x80, 0
# The caller of a signal frame may be anywhere, and so ever further down: the CFA is breg7 -8.
bad bad_signal, 0x0f, 2, 0x77, 0x78, 0x16, 16, 2, 0x80, 0
