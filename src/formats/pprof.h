/* Writing a recording: a pprof file made of pieces, which is whole after each of them. */
#pragma once

#include "profile/selection.h"

struct pprof_encoder;

/* The recording holds what comes after `origin`, the facts of the run as it begins. The selection only
 * decides which kind of time other tools show first. */
struct pprof_encoder *pprof_encoder_new(const struct selection *selection, const struct run_facts *origin);
void pprof_encoder_free(struct pprof_encoder *encoder);

enum pprof_ending {
    PPROF_MORE,     /* the same profile comes again: runs that may go on are held back */
    PPROF_FLUSH,    /* hold nothing back; another profile may come next */
    PPROF_FINISHED, /* the last piece */
};

/* The next piece, from the profile's samples and facts. The caller then clears the samples. */
GByteArray *pprof_encode(struct pprof_encoder *encoder, const struct profile *profile,
                         enum pprof_ending ending);

/* A piece as it goes into the file: one gzip member. */
GByteArray *pprof_compress(const GByteArray *piece);
