/* What `check` and `diff` share: the options, inputs and outputs of a comparison. */
#pragma once

#include "compare/verdict.h"
#include "outputs.h"

struct comparing {
    char **inputs; /* [OLD] NEW */
    struct outputs outputs;
    struct criteria criteria;
    struct summary *old, *new;
    struct comparison *comparison;
};

/* Adds the shared options, parses all, and checks the outputs, whose `table` must be set. */
bool comparing_parse(struct comparing *comparing, GOptionContext *context, char **argv,
                     const char *format_help, GError **error);

/* Reads the one or two inputs, compares them, and fills in that much of `verdict`. */
bool comparing_load(struct comparing *comparing, struct verdict *verdict, GError **error);

/* Reaches the verdict and writes every output. Of `verdict`, only the outcome is valid afterwards. */
bool comparing_write(const struct comparing *comparing, struct verdict *verdict, GError **error);

void comparing_clear(struct comparing *comparing);

/* "15%" or "15", from 0 up, as a share. */
bool parse_percentage(const char *text, double *share);
