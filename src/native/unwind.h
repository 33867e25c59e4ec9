/* From a snapshot to the thread's native frames. The thread need not stand still any more. */
#pragma once

#include "native/code_map.h"

/* How the way from a frame to its caller was found. All but the first three are checked: the return address
 * must follow a call. */
enum found_by {
    FOUND_NOTHING, /* the last frame: the outermost, or the one where unwinding failed */
    FOUND_BY_CFI,
    FOUND_BY_TRAMPOLINE, /* the frame is a stub of `-X perf` */
    FOUND_BY_LIBUNWIND,  /* by CFI that is not plain. What a signal interrupted is not checked. */
    FOUND_BY_RULE,       /* from the helper */
    FOUND_BY_CODE,       /* by reading the function's prologue or epilogue */
    FOUND_BY_SEARCH,     /* its rule needs a register that is unknown, so the stack was searched */
    /* If the code does not keep a frame pointer, this skips callers up to one that does, and the frame's
     * extent takes theirs in. */
    FOUND_BY_FRAME_POINTER,
};

struct native_frame {
    uint64_t pc;
    uint64_t sp, cfa;  /* its extent on the stack; `cfa` is 0 in the last frame */
    struct site *site; /* NULL in generated code */
    enum found_by found_by;
    bool interrupted;    /* `pc` is the next instruction; else a return address */
    bool preserved_lost; /* some of `preserved` are unknown, and 0 */
    uint8_t saved_count; /* of its caller's registers, below the return address */
    uint64_t preserved[ARCH_PRESERVED_COUNT];
};

/* An address in the instruction that the frame is executing. */
static inline uint64_t native_frame_address(const struct native_frame *frame)
{
    return frame->pc - !frame->interrupted;
}

/* What a JIT knows of the code at one PC. Set whichever is known; they are tried in this order. */
struct unwind_hint {
    struct cfi *cfi; /* see cfi_of_eh_frame(); borrowed */
    bool has_rule;
    struct unwind_rule rule;   /* see arch_rule_for_size() and arch_frame_pointer_rule */
    uint64_t function;         /* its first byte, for reading its prologue */
    bool function_is_doubtful; /* the entry may lie further in, so the frame pointer is still worth a try */
};

/* Asked about each frame of generated code, before any guess. `frame` has its pc, sp and registers. */
struct unwind_helper {
    void (*describe)(void *context, const struct native_frame *frame, const struct snapshot *stack,
                     struct unwind_hint *hint);
    void *context;
};

enum unwind_result {
    UNWIND_COMPLETE,
    UNWIND_FAILED,      /* the frames found are right, but their callers are missing */
    UNWIND_NEEDS_NAMES, /* failed in a file's function without CFI; worth a try after objects_wait() */
};

/* Fills an array of `struct native_frame`, innermost first, and tells the snapshot how much of the stack to
 * copy next time. `helper` may be NULL. */
enum unwind_result unwind(struct code_map *map, struct snapshot *stack, const struct unwind_helper *helper,
                          GArray *frames);
