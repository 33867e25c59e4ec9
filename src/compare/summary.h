/* What a snapshot holds: the time of each function in each run, who called it, and the heavy call paths.
 * Times are milliseconds. Wall time is CPU time and time asleep, without the wait for a CPU. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_FUNCTION UINT32_MAX
#define NO_NODE UINT32_MAX

enum {
    MAX_RUNS = 1000,
    MAX_TREE_DEPTH = 500,
};

enum clock_kind {
    CLOCK_CPU,
    CLOCK_WALL,
    CLOCKS,
};

enum extent {
    EXTENT_OWN,
    EXTENT_TOTAL,
    EXTENTS,
};

struct summary_run {
    double elapsed;
    double time[CLOCKS];    /* of all threads */
    double samples[CLOCKS]; /* how many samples of equal weight would tell as much */
};

struct summary_times {
    double time[CLOCKS][EXTENTS];
};

struct summary_call {
    uint32_t caller, callee;
    double time; /* wall time of all runs together */
};

struct summary_function {
    char *key;                  /* "name (file)", safe to print */
    struct summary_times *runs; /* as many as the summary has room for */
};

/* Node 0 stands for everything. A node comes after its parent. */
struct summary_node {
    uint32_t function, parent, depth;
    double time[CLOCKS]; /* with its descendants, of all runs together */
};

struct summary {
    char python[32];
    uint32_t room;     /* for this many runs */
    GArray *runs;      /* struct summary_run */
    GArray *functions; /* struct summary_function */
    GArray *calls;     /* struct summary_call */
    GArray *nodes;     /* struct summary_node */
    GHashTable *function_index, *call_index, *node_index;
};

struct summary *summary_new(uint32_t room);
void summary_free(struct summary *summary);
typedef struct summary Summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* Keeps only what a version is made of, so that it is plain text in every format. */
void summary_set_python(struct summary *summary, const char *version);

/* These return an index, and add the entry, with no time, if it is new. */
uint32_t summary_intern_function(struct summary *summary, const char *key);
uint32_t summary_intern_call(struct summary *summary, uint32_t caller, uint32_t callee);
uint32_t summary_intern_node(struct summary *summary, uint32_t parent, uint32_t function);

/* These add nothing. What is absent is NO_FUNCTION or NO_NODE, which may also be passed. */
uint32_t summary_find(const struct summary *summary, const char *key);
uint32_t summary_find_node(const struct summary *summary, uint32_t parent, uint32_t function);
bool summary_has_call(const struct summary *summary, uint32_t caller, uint32_t callee);

#define summary_run(summary, index) (&g_array_index((summary)->runs, struct summary_run, index))
#define summary_function(summary, index)                                                                     \
    (&g_array_index((summary)->functions, struct summary_function, index))
#define summary_call(summary, index) (&g_array_index((summary)->calls, struct summary_call, index))
#define summary_node(summary, index) (&g_array_index((summary)->nodes, struct summary_node, index))

/* Means over the runs: of a function, and of the whole program. */
double summary_mean(const struct summary *summary, uint32_t function, enum clock_kind clock,
                    enum extent extent);
double summary_whole(const struct summary *summary, enum clock_kind clock);
double summary_elapsed(const struct summary *summary);

/* What a small function is small against: the whole, but not swollen by threads that sleep side by side. */
double summary_basis(const struct summary *summary, enum clock_kind clock);

/* Of all runs together. */
double summary_samples(const struct summary *summary, enum clock_kind clock);

/* The main caller of each function, or NO_FUNCTION. Free it. */
uint32_t *summary_main_callers(const struct summary *summary);

/* Appends the runs of `from`, for which `into` must have room. */
void summary_merge(struct summary *into, const struct summary *from);
