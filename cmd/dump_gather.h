/* What a dump shows, gathered from the target before any of it is printed. */
#pragma once

#include <stdio.h>

#include "sampler.h"
#include "site_frames.h"
#include "stuck/locals.h"
#include "stuck/parked.h"
#include "stuck/waits.h"
#include "target/core.h"

struct dump_options {
    int own_child; /* a command that we started, whose exit status is not ours to take; or 0 */
    const struct sampler_options *sampling;
    gboolean in_detail; /* --frames */
    gboolean ungrouped, locals, show_secrets;
};

/* What the dumps of several processes share. */
struct dump_cache {
    struct known_files *known_files;
    struct objects *objects;
    struct jit_store *store;
    struct sockets *sockets;
};

struct dump_cache dump_cache_new(const struct sampler_options *sampling);
void dump_cache_clear(struct dump_cache *cache);

struct dump {
    struct dump_options options;
    const struct process *process;
    struct objects *objects;
    struct jit_store *store;
    struct observer *observer;
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct site_frames *sites;
    struct heap *heap;
    struct waits *waits;
    struct locals *locals;                 /* NULL without --locals */
    GHashTable *exceptions;                /* those being handled, as text, by struct wait */
    struct parked_list *tasks, *greenlets; /* NULL unless their module is loaded */
    GPtrArray *warnings;                   /* printable sentences about what is missing */
};

/* Fails as runtime_find() does. */
struct runtime *dump_find_runtimes(const struct process *process, const struct dump_cache *cache,
                                   GError **error);

/* Takes the runtime, which must be the only one in its list, and borrows the rest. */
struct dump *dump_gather(struct runtime *runtime, const struct dump_options *options,
                         const struct dump_cache *cache, GError **error);
void dump_free(struct dump *dump);
typedef struct dump Dump;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dump, dump_free)

/* Of struct named_frame, outermost first; valid until the next call. */
const GArray *dump_frames(const struct dump *dump, const struct observed_thread *thread);
const GArray *dump_parked_frames(const struct dump *dump, const struct parked *parked);

bool dump_shows(const struct wait *wait);
const char *dump_state_name(const struct observed_thread *thread);
char *dump_evaluator(const struct dump *dump, const struct observed_thread *thread,
                     const struct named_frame *named);

/* The thread of a core that got the fatal signal, or 0; and "SIGSEGV". */
int dump_fatal_tid(const struct dump *dump);
char *dump_signal_name(const struct core *core);

void dump_print_text(const struct dump *dump, FILE *out);
void dump_print_json(const struct dump *dump, FILE *out); /* one element of "processes" */
