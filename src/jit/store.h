/* What has been learned of generated code. It outlives the processes, because a sample may wait for a name.
 */
#pragma once

#include "native/names.h"
#include "native/object.h"

struct jit_options {
    char *perf_map;   /* in place of the process's own; or NULL */
    char **compilers; /* the user's patterns; or NULL */
};

enum jit_role {
    JIT_UNKNOWN,    /* nothing names it */
    JIT_FUNCTION,   /* a frame in its own right */
    JIT_WRAPPER,    /* the same, but it only converts arguments for the function that it calls */
    JIT_TRAMPOLINE, /* a stub of `-X perf`, which is not JIT code */
    JIT_TRACE,      /* runs Python frames for the eval loop that called it */
    JIT_METHOD,     /* runs one Python frame, in place of an eval loop */
};

/* What one address of generated code is. */
struct jit_code {
    enum jit_role role;
    bool inlining_unknown; /* more calls may be inlined into the last place */
    const char *jit;       /* who made it, or else what names it */
    uint64_t trace_root;   /* the code object in which a trace began, or 0 */
    size_t place_count;
    const struct place *places; /* the function, then the calls inlined there */
};

/* Of an address that nothing named when it was sampled. */
struct late_name {
    bool awaited;
    const struct jit_code *code; /* final once it is no longer awaited */
    uint64_t address;
    int64_t deadline;
};

struct jit_store {
    const struct jit_options *options;
    struct objects *objects;
    GPtrArray *jits;        /* the names of those seen */
    GPtrArray *hooks;       /* the sites of the PEP 523 hooks seen */
    GPtrArray *complaints;  /* of files that were not read */
    bool approximate_lines; /* a JIT ran that does not keep the lines of Python frames current */
    bool unseen_frames;     /* a process had JIT code, but was not to be stopped */
    /* Its own. */
    int perf_map_owner;
    GStringChunk *strings;
    GHashTable *codes;
    GPtrArray *late_names;
};

/* Borrows its arguments. */
struct jit_store *jit_store_new(const struct jit_options *options, struct objects *objects);
void jit_store_free(struct jit_store *store);
typedef struct jit_store JitStore;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitStore, jit_store_free)

extern const struct jit_code jit_unknown_code;

/* A copy that lasts as long as the store. */
const struct jit_code *jit_store_intern(struct jit_store *store, const struct jit_code *code);

/* The user's perf map describes one address space: that of the first process to ask. NULL for others. */
const char *jit_store_named_perf_map(struct jit_store *store, int pid);

/* NULL if there have been too many. */
struct late_name *jit_store_new_late_name(struct jit_store *store);

/* Adds a text to one of its lists, unless it is there. */
void jit_store_note(struct jit_store *store, GPtrArray *list, const char *text);

/* These join with ", ". Hooks are "symbol (module)", and left out until their names are loaded. */
char *jit_store_list_jits(const struct jit_store *store);
char *jit_store_list_hooks(const struct jit_store *store);
