#include "profile/aggregate.h"

#include <stdlib.h>
#include <string.h>

static char **make_labels(const struct profile *profile)
{
    char **labels = g_new0(char *, profile_frame_count(profile) + 1);
    g_autoptr(GString) label = g_string_new(NULL);

    for (frame_id id = 0; id < profile_frame_count(profile); id++) {
        frame_append_label(g_string_truncate(label, 0), profile_frame(profile, id), false);
        labels[id] = g_strdup(label->str);
    }
    return labels;
}

uint32_t stack_shared_depth(struct stack a, struct stack b)
{
    uint32_t depth = 0, limit = MIN(a.depth, b.depth);

    while (depth < limit && a.frames[depth] == b.frames[depth])
        depth++;
    return depth;
}

static int compare_labels(const void *left, const void *right, void *context)
{
    frame_id a = *(const frame_id *)left, b = *(const frame_id *)right;
    char **labels = context;

    return strcmp(labels[a], labels[b]) ?: (a > b) - (a < b);
}

/* Each frame's place in the order of labels. */
static uint32_t *rank_frames(const struct aggregate *aggregate)
{
    uint32_t count = profile_frame_count(aggregate->profile), *ranks = g_new(uint32_t, count + 1);
    g_autofree frame_id *order = g_new(frame_id, count + 1);

    for (frame_id id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof *order, compare_labels, aggregate->labels);
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[order[rank]] = rank;
    return ranks;
}

static int compare_stacks(const void *left, const void *right, void *context)
{
    struct stack a = ((const struct stack_total *)left)->stack,
                 b = ((const struct stack_total *)right)->stack;
    const uint32_t *ranks = context;
    uint32_t fork = stack_shared_depth(a, b);

    if (fork == a.depth || fork == b.depth)
        return (a.depth > b.depth) - (a.depth < b.depth);
    return ranks[a.frames[fork]] < ranks[b.frames[fork]] ? -1 : 1;
}

struct aggregate *aggregate_unsorted(const struct profile *profile, const struct selection *selection)
{
    struct aggregate *aggregate = g_new0(struct aggregate, 1);
    struct profile *selected = selection_apply(selection, profile);
    size_t count;
    const struct sample *samples = profile_samples(selected, &count);

    aggregate->profile = selected;
    aggregate->labels = make_labels(selected);
    aggregate->stack_count = profile_stack_count(selected);
    aggregate->stacks = g_new0(struct stack_total, aggregate->stack_count + 1);
    for (stack_id id = 0; id < aggregate->stack_count; id++)
        aggregate->stacks[id] = (struct stack_total){.stack = profile_stack(selected, id), .id = id};
    for (size_t i = 0; i < count; i++) {
        aggregate->stacks[samples[i].stack].samples += samples[i].count;
        aggregate->samples += samples[i].count;
    }
    return aggregate;
}

struct aggregate *aggregate_new(const struct profile *profile, const struct selection *selection)
{
    struct aggregate *aggregate = aggregate_unsorted(profile, selection);
    g_autofree uint32_t *ranks = rank_frames(aggregate);

    qsort_r(aggregate->stacks, aggregate->stack_count, sizeof *aggregate->stacks, compare_stacks, ranks);
    return aggregate;
}

void aggregate_free(struct aggregate *aggregate)
{
    g_free(aggregate->stacks);
    g_strfreev(aggregate->labels);
    profile_free(aggregate->profile);
    g_free(aggregate);
}

const struct stack_total *aggregate_stack(const struct aggregate *aggregate, uint32_t index)
{
    if (index + PREFETCH_DISTANCE < aggregate->stack_count)
        profile_prefetch_stack(aggregate->profile, aggregate->stacks[index + PREFETCH_DISTANCE].id);
    return &aggregate->stacks[index];
}

struct profile *aggregate_functions(const struct aggregate *aggregate, frame_id **of_frame)
{
    struct profile *functions = profile_new();

    *of_frame = g_new0(frame_id, profile_frame_count(aggregate->profile) + 1);
    for (frame_id id = 0; id < profile_frame_count(aggregate->profile); id++) {
        struct frame function = *profile_frame(aggregate->profile, id);

        function.line = function.first_line;
        (*of_frame)[id] = profile_intern_frame(functions, &function);
    }
    return functions;
}

/* Closes the nodes from `open` up to the one at `depth`, which is returned. */
static uint32_t close_nodes(GArray *tree, uint32_t open, uint32_t depth)
{
    struct call_node *nodes = (struct call_node *)tree->data;

    for (; nodes[open].depth > depth; open = nodes[open].parent) {
        nodes[open].end = tree->len;
        nodes[nodes[open].parent].total += nodes[open].total;
    }
    return open;
}

/* The stacks are sorted, so each shares with the one before it all the nodes that it shares at all. */
GArray *aggregate_call_tree(const struct aggregate *aggregate, uint32_t *leaves)
{
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(struct call_node));
    struct stack previous = {0};
    uint32_t open = 0;

    g_array_append_vals(tree, &(struct call_node){0}, 1);
    for (uint32_t i = 0; i < aggregate->stack_count; i++) {
        const struct stack_total *entry = aggregate_stack(aggregate, i);
        uint32_t depth = stack_shared_depth(previous, entry->stack);

        open = close_nodes(tree, open, depth);
        for (; depth < entry->stack.depth; depth++) {
            struct call_node node = {.frame = entry->stack.frames[depth], .depth = depth + 1, .parent = open};

            open = g_array_append_val(tree, node)->len - 1;
        }
        g_array_index(tree, struct call_node, open).own = entry->samples;
        g_array_index(tree, struct call_node, open).total = entry->samples;
        if (leaves)
            leaves[entry->id] = open;
        previous = entry->stack;
    }
    close_nodes(tree, open, 0);
    g_array_index(tree, struct call_node, 0).end = tree->len;
    return tree;
}
