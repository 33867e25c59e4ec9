/* Call frame information: libdw reads it. Plain rules are applied here, and the others by libunwind. */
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
        ROW_PLAIN,   /* `rule` has it all */
        ROW_SLOW,    /* for libunwind: stubs, signal frames, realigned stacks and hand-written rules */
        ROW_REFUSED, /* libunwind would get it wrong, or crash */
        ROW_OUTERMOST,
    } kind;
    bool signal;     /* the caller was interrupted: its PC is not a return address */
    bool sp_is_kept; /* the caller's stack pointer is not the CFA */
    struct unwind_rule rule;
    struct cfi *cfi;
};

/* Some microseconds, so keep the row. It must not outlive the table. */
struct cfi_row cfi_find_row(struct cfi *cfi, uint64_t pc);

/* Where the function, or the cold part of one, that holds `pc` starts. Meaningful only if `pc` has a row;
 * 0 if the table has no index. */
uint64_t cfi_function_start(const struct cfi *cfi, uint64_t pc);

/* These turn a frame's registers into its caller's, or fail and leave them alone. */
bool cfi_apply_rule(const struct unwind_rule *rule, const struct snapshot *stack, struct register_set *set);
/* For the ROW_SLOW that was found for `pc`. `bias` leads from the table's addresses to the target's. */
bool cfi_apply_slowly(const struct cfi_row *row, uint64_t pc, uint64_t bias, const struct snapshot *stack,
                      struct register_set *set);
