/* Call frame information: libdw reads it, and this applies it to a snapshot. */
#pragma once

#include <elfutils/libdw.h>

#include "native/snapshot.h"

/* The table of one file, or of one piece of generated code. */
struct cfi;

/* Borrows `elf`. A file without a table gives an empty one. */
struct cfi *cfi_of_elf(Elf *elf);

/* Copies a relocated .eh_frame that lies at `address` in the target. Its PCs are then the target's. */
struct cfi *cfi_of_eh_frame(const void *bytes, size_t size, uint64_t address);

void cfi_free(struct cfi *cfi);

/* What a table says of one PC. */
struct cfi_row {
    enum {
        ROW_NONE,
        ROW_PLAIN,       /* `rule` has it all */
        ROW_EXPRESSIONS, /* stubs, signal frames and realigned stacks */
        ROW_OUTERMOST,
    } kind;
    bool signal; /* the caller was interrupted: its PC is not a return address */
    struct unwind_rule rule;
    Dwarf_Frame *expressions;
};

/* Some microseconds, so keep the row. It must not outlive the table. */
struct cfi_row cfi_find_row(struct cfi *cfi, uint64_t pc);
void cfi_row_clear(struct cfi_row *row);

/* Where the function, or the cold part of one, that holds `pc` starts. Meaningful only if `pc` has a row;
 * 0 if the table has no index. */
uint64_t cfi_function_start(const struct cfi *cfi, uint64_t pc);

/* These turn a frame's registers into its caller's, or fail and leave them alone. */
bool cfi_apply_rule(const struct unwind_rule *rule, const struct snapshot *stack, struct register_set *set);
bool cfi_apply_row(const struct cfi_row *row, const struct snapshot *stack, struct register_set *set);
