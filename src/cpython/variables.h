/* What a frame holds: its variables, and its stack of values. */
#pragma once

#include "cpython/heap.h"

struct frame_place {
    uint64_t frame, code;
    int lasti;
};

struct variable {
    uint64_t name, value; /* a cell stands for its content */
    bool is_argument;
};

/* Those that have a value, arguments first. */
GArray *frame_variables(struct heap *heap, struct frame_place place);

/* 0 if it has none of that name. */
uint64_t frame_variable(struct heap *heap, struct frame_place place, const char *name);

/* Every slot, as uint64_t. Those above the top of the stack hold what was there last: verify what you use. */
GArray *frame_slots(struct heap *heap, struct frame_place place);

/* The objects whose `with` blocks the frame is inside. */
GArray *frame_managers(struct heap *heap, struct frame_place place);

/* 0 for anything but a generator or a coroutine. */
uint64_t frame_of_generator(struct heap *heap, uint64_t generator);

/* The object at the top of a suspended frame's stack, or 0. */
uint64_t frame_top_value(struct heap *heap, uint64_t frame);

/* The exception that a thread state is handling, or 0. */
uint64_t thread_handled_exception(struct heap *heap, uint64_t state);
