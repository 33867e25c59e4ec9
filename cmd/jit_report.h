/* What a run has to say about JITs when it ends. */
#pragma once

#include "jit/store.h"
#include "profile/time_kind.h"

/* To standard error: what could not be read or seen. */
void jit_report_warnings(const struct jit_store *store);

/* The same, after the JITs and hooks that were seen. */
void jit_report_notes(const struct jit_store *store);

/* Such as "; 70% interpreted, 30% JIT code", of the running samples; "" if there are none. */
char *jit_report_split(const uint64_t samples[TIME_KINDS], const struct run_facts *facts);
