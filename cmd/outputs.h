/* -o and -f: where a command writes, and in which formats. */
#pragma once

#include "formats/formats.h"

struct output {
    const char *path; /* as given */
    const struct format *format;
    int stream; /* open if it is standard output, a device or a pipe; else -1 */
};

struct outputs {
    char **paths, *format_name; /* the options */
    const struct format *table; /* NULL for profile_formats */
    struct output *list;
    size_t count;
};

void outputs_add_options(GOptionContext *context, struct outputs *outputs, const char *format_help);

/* Settles each output's format and checks that it can be written. Without -o there is one: `default_stem`
 * with its format's suffix, or standard output if that is NULL. */
bool outputs_prepare(struct outputs *outputs, const char *default_format, const char *default_stem,
                     GError **error);

/* Fails if an output would replace one of these files. */
bool outputs_spare(const struct outputs *outputs, char **inputs, GError **error);

bool outputs_include(const struct outputs *outputs, format_writer *write);

/* True if no output shows times, leaving aside those in the format `except`. */
bool outputs_want_totals_only(const struct outputs *outputs, const struct format *except);

void outputs_clear(struct outputs *outputs);

/* Writes all of `document`, to the output's stream or else to `path`. */
bool output_write(const struct output *output, const char *path, const struct document *document,
                  GError **error);

bool outputs_write(const struct outputs *outputs, const struct document *document, GError **error);

/* Says so on standard error if the selection takes none of the profile's samples. */
void outputs_warn_if_empty(const struct document *document);
