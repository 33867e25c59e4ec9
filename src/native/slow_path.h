/* Steps one frame with libunwind-ptrace, where the rule is more than a struct unwind_rule can hold. libunwind
 * sees the snapshot and one table of ours: it opens no file, and makes no ptrace call. */
#pragma once

#include "native/snapshot.h"

/* Bytes that take in an .eh_frame. */
struct eh_frame {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of bytes[0], before any bias */
};

/* libunwind's cache of the rules in one table. */
struct slow_path;

/* Borrows the bytes. */
struct slow_path *slow_path_new(struct eh_frame table);
void slow_path_free(struct slow_path *path);

struct slow_step {
    uint64_t address; /* in the instruction that the frame is executing, as the table has it */
    uint64_t bias;    /* from the table's addresses to the target's */
    /* The addresses of FDEs, one of which covers the frame */
    const uint64_t *descriptions;
    size_t description_count;
    bool signal;     /* all registers are restored, and not only the preserved ones */
    bool sp_is_kept; /* in a register or in memory; else it is the CFA */
};

/* Turns a frame's registers into its caller's, or fails and leaves them alone. Never guesses. */
bool slow_path_step(struct slow_path *path, const struct slow_step *step, const struct snapshot *stack,
                    struct register_set *set);
