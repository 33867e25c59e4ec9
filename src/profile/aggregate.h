/* The selected samples of a profile, added up by stack, and as a call tree. */
#pragma once

#include "profile/selection.h"

struct stack_total {
    struct stack stack; /* never empty */
    stack_id id;
    uint64_t samples;
};

struct aggregate {
    struct profile *profile;    /* from selection_apply(): every id below is one of its own */
    char **labels;              /* by frame id, safe to print */
    struct stack_total *stacks; /* each once, in the order of their labels from the root on */
    uint32_t stack_count;
    uint64_t samples;
};

struct aggregate *aggregate_new(const struct profile *profile, const struct selection *selection);
/* Faster, with the stacks in the order of their ids. It makes no call tree. */
struct aggregate *aggregate_unsorted(const struct profile *profile, const struct selection *selection);
void aggregate_free(struct aggregate *aggregate);
typedef struct aggregate Aggregate;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aggregate, aggregate_free)

/* For walking the stacks in order: that jumps about in memory, so this also fetches a later one. */
const struct stack_total *aggregate_stack(const struct aggregate *aggregate, uint32_t index);

/* How many frames two stacks have in common, from the root on. */
uint32_t stack_shared_depth(struct stack a, struct stack b);

/* A profile of nothing but frames, one for each function, at its first line. `of_frame` gets the function
 * of each of the aggregate's frames, by id; free it. */
struct profile *aggregate_functions(const struct aggregate *aggregate, frame_id **of_frame);

struct call_node {
    frame_id frame;  /* none for the root */
    uint32_t depth;  /* 0 for the root */
    uint32_t parent; /* an index; 0 for the root */
    uint32_t end; /* the index after its last descendant, which is that of its next sibling if it has one */
    uint64_t total, own;
};

/* An array of struct call_node: the root, which stands for all samples, then depth first, with siblings in
 * the order of their labels. If `leaves` is not NULL it gets the node of each stack, by stack id. */
GArray *aggregate_call_tree(const struct aggregate *aggregate, uint32_t *leaves);
