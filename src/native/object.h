/* What is known of each binary, whichever processes map it. Unwind rules are found at once. Names are found
 * by background threads, so that a big library never makes a sample late.
 * Make all calls from one thread. */
#pragma once

#include "native/cfi.h"
#include "native/debug_file.h"
#include "native/options.h"
#include "target/binary.h"

/* Every object seen. Objects and sites live as long as this does. */
struct objects;

struct objects *objects_new(const struct native_options *options);
void objects_free(struct objects *objects);
typedef struct objects Objects;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Objects, objects_free)

const struct native_options *objects_options(const struct objects *objects);

/* Ends `symbols_only`, for the sites that are yet to be named. */
void objects_want_lines(struct objects *objects);

/* Returns when every site asked for has its names. */
void objects_wait(struct objects *objects);

struct object {
    char *path; /* as the first process to map it names it */
    char *name; /* of the file */
    bool is_interpreter;
    bool starts_threads; /* the C library, or the launcher of a shared interpreter */
    bool has_greenlets;
    /* Some bytes at this address of the file tell it from others; 0 if it is not ELF. */
    uint64_t fingerprint_at;
    struct object_state *state;
};

/* Where an object is met. */
struct object_origin {
    const struct process *process;
    const struct maps *maps;
    const struct mapping *mapping; /* executable */
    struct shared_root *root;      /* the process's; may be NULL */
    bool is_interpreter;
};

/* A process's file system, kept for as long as a search for debug files may need it. */
struct shared_root *shared_root_open(const struct process *process);
void shared_root_release(struct shared_root *root);

/* The object behind a mapping, and what to add to its addresses. NULL if the mapping is not of a library or
 * program, and so holds generated code. */
struct object *objects_find(struct objects *objects, const struct object_origin *origin, uint64_t *bias);

/* One address of one object. */
struct site {
    uint64_t address;
    struct cfi_row row;
    uint64_t function; /* its start, by the unwind table; or 0 */
    struct object *object;
    bool asked;
    int named; /* atomic; what follows may be read once site_is_named() */
    bool is_plumbing;
    bool has_symbol;      /* else the name is library plus offset */
    uint32_t place_count; /* the function, then the calls inlined there */
    struct place *places;
};

/* For a return address, pass the byte before it. */
struct site *object_site(struct object *object, uint64_t address);

/* Never waits. If the names are not there yet, starts the search. */
bool site_is_named(struct site *site);

/* The site's symbol, all zero if it has none. Never waits: false, and starts the loading, if the
 * object's symbols are not there yet. */
bool site_find_symbol(struct site *site, struct symbol *symbol);

/* Whether stacks leave out a named site. What a stripped interpreter's nameless functions do is unknown: one
 * is shown if the time is spent in it, and is otherwise taken for plumbing. */
bool site_is_hidden(const struct site *site, bool is_leaf);
