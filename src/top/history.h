/* What the view has gathered, in bounded memory. */
#pragma once

#include "top/ledger.h"

struct history_options {
    bool by_thread;
    size_t catalog_size; /* past this it is trimmed to half */
    size_t runs;         /* of like samples that are kept with their times, at most */
};

#define HISTORY_LIMITS .catalog_size = 96 << 20, .runs = 1 << 20

struct history;

struct history *history_new(const struct history_options *options);

/* Of a whole recording, which can go afterwards. */
struct history *history_of_recording(const struct profile *profile, bool by_thread);

void history_free(struct history *history);
typedef struct history History;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Give it every batch of a run, in order. */
void history_add(struct history *history, const struct batch *batch);

/* Forgets all samples. */
void history_reset(struct history *history);

/* Valid until the history changes. */
const struct ledger *history_ledger(const struct history *history);

/* The samples that still have their times, as a run of their own. */
struct profile *history_to_profile(const struct history *history);
