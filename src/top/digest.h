/* A ledger added up for showing: as a call tree, by frame, by thread and by kind of time. */
#pragma once

#include "top/ledger.h"

struct scope {
    int slices; /* the last so many; 0 for since the start */
    bool by_line;
    bool idle, gil; /* count idle threads too; count only the holder of the GIL */
    bool is_narrowed;
    int pid, tid;       /* if narrowed; tid -1 for the whole process */
    const char *filter; /* only stacks through a frame whose label has this in it, in any case; or NULL */
};

/* In samples. */
struct amount {
    uint64_t cpu, wait;
};

struct figures {
    struct amount own, total;
    uint64_t gil_wait; /* part of its own waiting */
};

/* Node 0 is the root. The descendants of a node follow it, up to `end`, where its next sibling may be. */
struct node {
    frame_id frame;
    uint32_t parent, end;
    uint32_t thread; /* one that was sampled here */
    struct amount total;
};

struct digest_row {
    frame_id frame;
    uint32_t counted_to; /* its own: recursion counts once */
    struct figures figures;
};

struct thread_sum {
    struct amount amount; /* idle time too */
    uint64_t gil_held, gil_wait;
    bool is_parked; /* it has slept in one place since it was first seen, and so has an earlier thread */
};

struct digest {
    const struct ledger *ledger;
    const struct catalog *catalog;
    struct scope scope;
    struct span span;
    double full;     /* the samples of one thread all the time, or of everything if there are no times */
    GArray *nodes;   /* struct node */
    GArray *rows;    /* struct digest_row: those with own time, then the others in the order of the tree */
    GArray *threads; /* struct thread_sum by thread, whatever the narrowing */
    bool *matches;   /* the filter, by frame; or NULL */
    /* Whatever the filter. */
    uint64_t kinds[TIME_KINDS], gil_held, gil_wait, left_out_as_idle;
};

/* Valid until the ledger changes. */
struct digest *digest_new(const struct ledger *ledger, const struct scope *scope);
void digest_free(struct digest *digest);
typedef struct digest Digest;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digest, digest_free)

struct trend {
    struct amount own[SLICES];
};

/* For a few rows at a time: it takes one pass through the slices. Free the result. */
struct trend *digest_trends(const struct digest *digest, const frame_id *frames, uint16_t count);

struct amount digest_own(const struct digest *digest, uint32_t node);
bool digest_is_idle(const struct digest *digest, const struct entry *entry);

static inline void amount_add(struct amount *to, struct amount more)
{
    to->cpu += more.cpu;
    to->wait += more.wait;
}

#define digest_node(digest, id) (&g_array_index((digest)->nodes, struct node, id))
