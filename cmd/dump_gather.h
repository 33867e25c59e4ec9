/* What a dump shows, gathered from the target before any of it is printed. */
#pragma once

#include <stdio.h>

#include "observer.h"
#include "sampler.h"
#include "site_frames.h"

struct dump_options {
    int pid;
    bool our_child;
    const struct sampler_options *sampling;
    gboolean in_detail; /* --frames */
};

struct dump {
    struct dump_options options;
    struct process *process;
    struct objects *objects;
    struct jit_store *store;
    struct observer *observer;
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct site_frames *sites;
};

struct dump *dump_gather(const struct dump_options *options, GError **error);
void dump_free(struct dump *dump);
typedef struct dump Dump;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dump, dump_free)

/* Of struct named_frame, outermost first; valid until the next call. */
const GArray *dump_frames(const struct dump *dump, const struct observed_thread *thread);
bool dump_shows(const struct observed_thread *thread);
const char *dump_state_name(const struct observed_thread *thread);
char *dump_evaluator(const struct dump *dump, const struct observed_thread *thread,
                     const struct named_frame *named);

void dump_print_text(const struct dump *dump, FILE *out);
void dump_print_json(const struct dump *dump, FILE *out);
