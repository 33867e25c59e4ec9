/* The strings, functions and locations of a recording, each written once, before its first use. */
#pragma once

#include "profile/profile.h"

struct pprof_tables {
    GByteArray *out;                       /* the piece being written */
    GHashTable *strings;                   /* to their indexes */
    GHashTable *mappings;                  /* the set of their ids, which are the indexes of their names */
    struct profile *functions, *locations; /* only their frames; ids count on from the bases */
    uint64_t string_count, function_base, location_base;
};

void pprof_tables_init(struct pprof_tables *tables);
void pprof_tables_clear(struct pprof_tables *tables);

/* Keeps memory bounded when code is generated without end. What is forgotten is written again if needed. */
void pprof_tables_trim(struct pprof_tables *tables);

uint64_t pprof_tables_string(struct pprof_tables *tables, const char *text);
uint64_t pprof_tables_location(struct pprof_tables *tables, const struct frame *frame);

/* Fields of the profile itself. */
void pprof_put_number(GByteArray *out, unsigned field, uint64_t value);
void pprof_put_bytes(GByteArray *out, unsigned field, const void *bytes, size_t size);
void pprof_put_numbers(GByteArray *out, unsigned field, const uint64_t *values, unsigned last);
