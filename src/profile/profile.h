/* What a run gathered: interned frames, stacks and threads, and the samples that refer to them.
 * Ids count from 0 in order of first use, and are valid in one profile only. */
#pragma once

#include <stdint.h>

#include "profile/frame.h"

typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t thread_id;

struct stack {
    const frame_id *frames; /* outermost first */
    uint32_t depth;
};

struct profile_thread {
    int pid, tid;
    const char *name; /* "" when it has none */
};

enum {
    STATE_RUNNING = 1, /* on a CPU or ready for one; else sleeping */
    STATE_HOLDS_GIL = 2,
    STATE_WAITS_FOR_GIL = 4,
};

/* `count` consecutive samples of one thread that were all alike. */
struct sample {
    int64_t time; /* of the first, since the start of the run */
    uint32_t count;
    thread_id thread;
    stack_id stack;
    uint32_t state : 8;   /* STATE_ bits */
    uint32_t cpu_us : 24; /* only if the sampler measures it: see sampler_options. No file keeps it */
};

enum {
    MAX_SAMPLE_CPU_US = (1 << 24) - 1
};

struct run_facts {
    int64_t start;       /* wall-clock time, since the epoch */
    int64_t duration;    /* so far */
    int64_t period;      /* between ticks, as asked for */
    int64_t sample_time; /* set by merging; read it through facts_sample_time() */
    int64_t paused;      /* how long, in all, we held a thread stopped */
    int64_t suspended;   /* how long, in all, we ourselves did not run: no sample stands for that */
    uint64_t ticks;      /* rounds of sampling done */
    uint64_t dropped;    /* ticks that came too late, and stacks that could not be read or verified */
    uint64_t unwind_failures;
    uint32_t repeats;       /* runs of the same program after the first, in a snapshot's recording */
    bool native;            /* native frames were recorded */
    bool approximate_lines; /* a JIT ran that does not keep the line of its Python frames current */
    bool untimed;           /* from a file of totals: the samples have no times, and all count as running */
    char python[32];        /* "3.13.1" */
    char jits[256];         /* the JITs seen, joined by ", " */
    char eval_hook[256];    /* "symbol (module)" of the PEP 523 hook seen */
};

/* The time that one sample stands for: more than the period when ticks were dropped.
 * 0 if the profile only counts, as folded stacks do. */
int64_t facts_sample_time(const struct run_facts *facts);

/* Of the part of a run that came after `origin`. */
struct run_facts facts_since(struct run_facts facts, const struct run_facts *origin);

struct profile;

struct profile *profile_new(void);
void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* These copy their arguments. Strings may be NULL or invalid UTF-8, which is repaired. */
frame_id profile_intern_frame(struct profile *profile, const struct frame *frame);
stack_id profile_intern_stack(struct profile *profile, struct stack stack);
thread_id profile_intern_thread(struct profile *profile, const struct profile_thread *thread);
void profile_add_sample(struct profile *profile, const struct sample *sample);

/* Up to STACK_BATCH stacks at once, which in a large profile is faster. */
enum {
    STACK_BATCH = 64
};
void profile_intern_stacks(struct profile *profile, const struct stack *stacks, size_t count, stack_id *ids);

/* profile_add_sample() for a count, up to MAX_SAMPLE_COUNT, that may not fit in one struct sample. */
#define MAX_SAMPLE_COUNT (UINT64_C(1) << 40)
void profile_add_samples(struct profile *profile, struct sample like, uint64_t count);

struct run_facts *profile_facts(struct profile *profile);
const struct run_facts *profile_read_facts(const struct profile *profile);
const struct frame *profile_frame(const struct profile *profile, frame_id id);
struct stack profile_stack(const struct profile *profile, stack_id id);
const struct profile_thread *profile_thread(const struct profile *profile, thread_id id);
uint32_t profile_frame_count(const struct profile *profile);
uint32_t profile_stack_count(const struct profile *profile);
uint32_t profile_thread_count(const struct profile *profile);
const struct sample *profile_samples(const struct profile *profile, size_t *count);

/* In a large profile, samples in order of time reach for their stacks all over memory. */
enum {
    PREFETCH_DISTANCE = 8 /* samples */
};
void profile_prefetch_stack(const struct profile *profile, stack_id id);

/* For changing samples in place; profile_keep_samples() then drops all but the first `count`. */
struct sample *profile_edit_samples(struct profile *profile, size_t *count);
void profile_keep_samples(struct profile *profile, size_t count);

/* Forgets the samples, once they are consumed; ids stay valid. */
void profile_clear_samples(struct profile *profile);

/* Roughly the bytes that it holds. */
size_t profile_size(const struct profile *profile);
