/* The formats that a profile can be written in. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/selection.h"

/* What to write. */
struct document {
    const struct profile *profile; /* threads in every state: the writer applies the selection */
    const struct selection *selection;
    const char *title;       /* safe to print */
    struct sources *sources; /* for the page, or NULL */
    const void *subject;     /* in place of the profile, for the formats of another table */
};

/* The caller learns of failed writes from the stream. */
typedef void format_writer(const struct document *document, FILE *out);

struct format {
    const char *name, *alias;
    const char *suffixes[2]; /* that imply it; the first is for default names */
    format_writer *write;
    bool totals_only; /* it shows no times, so like samples may be added up beforehand */
};

/* A table ends with a format that has no name. */
extern const struct format profile_formats[];

/* `error` lists the formats. */
const struct format *format_named_in(const struct format *table, const char *name, GError **error);
#define format_named(name, error) format_named_in(profile_formats, name, error)

/* The format that a file name implies, or NULL. */
const struct format *format_of_path_in(const struct format *table, const char *path);
#define format_of_path(path) format_of_path_in(profile_formats, path)

/* ".html, .svg, ...", for a message. */
char *format_list_suffixes(const struct format *table);

format_writer callgrind_write;
format_writer chrometrace_write;
format_writer firefox_write;
format_writer flamegraph_write;
format_writer folded_write;
format_writer html_write;
format_writer pprof_write;
format_writer speedscope_write;
format_writer text_write;
