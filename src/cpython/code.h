/* Code objects, read once and cached by address.
 *
 * An address is not an identity, so each use of a cached code needs a proof that it is still the same
 * object: a counter of the interpreter's that has not moved, or else a second look at what identifies it. */
#pragma once

#include "cpython/lines.h"
#include "cpython/roster.h"

/* In 3.11 a function that is called often gets a version that no other ever has, and loses it with its code
 * or its life. So while the version stays, the code does. */
struct keeper {
    uint64_t function;
    uint32_t version;  /* as last seen, or 0 */
    uint8_t sightings; /* of that version, as far as they matter */
    uint8_t rest;      /* proofs until it is looked at again */
};

struct code {
    /* What each sample looks at comes first. */
    uint64_t address;
    uint32_t serial;     /* differs between any two codes of a process */
    int first_traceable; /* a frame whose lasti is lower is still being set up */
    uint64_t bytecode_size;
    uint64_t epoch; /* the last in which it was proven */
    uint64_t last_batch;
    struct keeper keeper;
    struct line_table lines;
    char *name; /* qualified, if the interpreter keeps that */
    char *file;
    const struct runtime *runtime;
    GArray *witness_ranges; /* the parts of the target that identify it */
    GByteArray *witness;    /* and what they held */
    GArray *bytecode_copies;
};

struct code_cache;

struct code_cache *code_cache_new(const struct runtime *runtime);
void code_cache_free(struct code_cache *cache);

/* Starts on the codes of one stack. `view` shows the interpreter as it was when the stack was copied. */
void code_cache_begin(struct code_cache *cache, struct view *view, const struct interpreter *interpreter);

/* Has the processor start on what code_cache_get() will need. */
void code_cache_prefetch(const struct code_cache *cache, uint64_t address);

/* NULL if there is no code object. Call it while a frame, of `function`, keeps the object alive. */
struct code *code_cache_get(struct code_cache *cache, uint64_t address, uint64_t function);

/* Rises with each code that it has to read. */
uint32_t code_cache_loads(const struct code_cache *cache);

/* Checks the codes got since the last call. It may wait until the thread has been let go: what was the
 * same before and after was the same meanwhile. If false, one has changed and the stack must be read anew. */
bool code_cache_confirm(struct code_cache *cache);

/* Whether codes were replaced lately, so that confirming had better not wait. */
bool code_cache_is_wary(const struct code_cache *cache);

/* Upkeep, for when no thread is held. Frees codes that were replaced, or all if there are too many: no
 * pointer to a code outlives this. */
void code_cache_tend(struct code_cache *cache);

/* Where the bytecode starts that a frame runs. In free-threaded builds each thread may have a copy. */
uint64_t code_bytecode(struct code_cache *cache, struct code *code, uint32_t copy, uint64_t instruction);
