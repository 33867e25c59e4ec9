/* From thread states and frame chains to a raw stack: addresses and offsets, no names yet. */
#pragma once

#include "cpython/code.h"
#include "native/native.h"

enum {
    MAX_STACK_DEPTH = 8192 /* of a deeper stack, half that is kept at each end */
};

struct raw_frame {
    uint64_t address;
    uint64_t code_address;
    uint64_t function; /* from 3.11 */
    uint64_t position; /* as the frame stores it: an instruction's address, or f_lasti */
    /* From 3.11: an address inside the C stack frame of the eval loop that runs this frame. Frames of one
     * activation of the loop share it. 0 on older versions, where each frame has an activation to itself. */
    uint64_t anchor;
    const struct code *code; /* valid until frame_reader_trim() */
    int32_t lasti;
    uint32_t bytecode_copy;
    bool is_generator;
    bool started_gc;       /* the collector runs on top of this frame */
    bool follows_gap;      /* frames were left out between this one and the next inner one */
    bool call_is_verified; /* its caller's frame shows that it is calling this function */
};

struct raw_stack {
    GArray *frames; /* innermost first */
    bool holds_gil;
    bool is_partial;   /* only from a core: the outer frames could not be read */
    bool in_finalizer; /* the collector runs, and this thread is in a function of the kind that it calls */
};

enum read_status {
    READ_OK,
    READ_UNSETTLED, /* caught between two states, or unreadable: worth another try */
    READ_STALE,     /* the roster is out of date */
};

/* What is known of one OS thread between reads. */
struct python_thread {
    GArray *states; /* of struct thread_state */
    struct view_plan plan;
    struct raw_stack stack;
    struct native_stack native; /* only with --native, or under a JIT */
    GArray *generated;          /* of struct jit_frame, one for each native frame; NULL until there are any */
    bool may_compile_traces;    /* so that the interpreter's own functions are worth naming */
};

void python_thread_init(struct python_thread *thread);
void python_thread_clear(struct python_thread *thread);

struct frame_reader;

struct frame_reader *frame_reader_new(const struct runtime *runtime);
void frame_reader_free(struct frame_reader *reader);

/* Frees what stacks read so far point to. */
void frame_reader_trim(struct frame_reader *reader);

/* Reads `thread->stack` while the thread stands still. Always follow it with read_frames_confirm(),
 * which does not need the thread to stand still, and may yet reject the stack. */
enum read_status read_frames(struct frame_reader *reader, struct python_thread *thread);
bool read_frames_confirm(struct frame_reader *reader);

/* One copy of a thread that may be running, with the calls marked that the copy proves. It is `in_one_piece`
 * if a single system call fetched all of it. */
enum read_status read_frames_once(struct frame_reader *reader, struct python_thread *thread,
                                  struct raw_stack *stack, bool *in_one_piece);

/* For frames of the main interpreter that no thread runs: `addresses` become `stack`, which starts empty. */
bool read_frames_at(struct frame_reader *reader, struct view *view, uint64_t interpreter,
                    const GArray *addresses, struct raw_stack *stack);

/* What the frame itself stores. */
static inline struct raw_frame raw_frame_read(const struct layout *layout, struct view *view,
                                              uint64_t address)
{
    return (struct raw_frame){
        .address = address,
        .code_address = view_word(view, address + layout->frame_code) & ~(uint64_t)REFERENCE_TAGS,
        .function = has(layout->frame_function) ? view_word(view, address + layout->frame_function) : 0,
        .position = has(layout->frame_instruction) ? view_word(view, address + layout->frame_instruction)
                                                   : (uint64_t)view_int(view, address + layout->frame_lasti),
        .bytecode_copy =
            has(layout->frame_bytecode_copy) ? view_int(view, address + layout->frame_bytecode_copy) : 0,
    };
}

static inline struct raw_frame *raw_frame_at(const struct raw_stack *stack, guint index)
{
    return &g_array_index(stack->frames, struct raw_frame, index);
}
