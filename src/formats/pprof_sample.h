/* One Sample message of a pprof file. */
#pragma once

#include "base/error.h"
#include "formats/pprof_names.h"

#define MAX_DURATION (INT64_C(1) << 57) /* over four years */

struct pprof_sample {
    struct sample sample; /* all but its count and stack */
    struct stack stack;   /* until the next is parsed */
    uint64_t value;
};

struct pprof_parser;

/* Free it with g_free(). */
struct pprof_parser *pprof_parser_new(struct profile *profile, struct pprof_names *names);

/* Interns its frames and thread, and takes the value in `column`. */
bool pprof_parse_sample(struct pprof_parser *parser, struct cursor message, unsigned column,
                        struct pprof_sample *parsed, GError **error);

/* Returns false. */
bool pprof_damaged(GError **error, const char *how);
