/* The tables of a pprof file being read, and the frames that its locations stand for. */
#pragma once

#include "formats/protobuf.h"
#include "profile/profile.h"

struct pprof_names;

struct pprof_names *pprof_names_new(struct profile *profile);
void pprof_names_free(struct pprof_names *names);

/* Takes a field of the profile, if it belongs to a table. False if it is malformed. */
bool pprof_names_add(struct pprof_names *names, const struct field *field);

/* Roughly the bytes that it holds. */
size_t pprof_names_size(const struct pprof_names *names);

/* Call before looking up ids that came in no order. */
void pprof_names_sort(struct pprof_names *names);

/* NULL if there is none. */
const char *pprof_names_string(const struct pprof_names *names, uint64_t index);

/* A location's frames, innermost first, valid until the next call. None if it, or anything that it refers
 * to, is not defined. */
struct stack pprof_names_frames(struct pprof_names *names, uint64_t location);
