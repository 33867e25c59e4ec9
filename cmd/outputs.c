#include "outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "output_file.h"

enum {
    WRITE_BUFFER = 64 << 10
};

void outputs_add_options(GOptionContext *context, struct outputs *outputs, const char *format_help)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &outputs->paths,
         "Write here, in the format that the suffix implies; - is standard output. May be repeated", "FILE"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &outputs->format_name, format_help, "FORMAT"},
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, entries, NULL);
}

/* -f decides for a single output. Among several, it is for those whose names say nothing. */
static bool choose_format(const struct outputs *outputs, struct output *output, const struct format *fallback,
                          GError **error)
{
    const struct format *implied = format_of_path_in(outputs->table, output->path);
    const char *name = strrchr(output->path, '/') ?: output->path;

    output->format = implied && (!outputs->format_name || outputs->paths[1]) ? implied : fallback;
    if (implied || outputs->format_name || !strchr(name, '.'))
        return true;

    g_autofree char *suffixes = format_list_suffixes(outputs->table);
    return fail(error, "the name %s implies no format. End it in one of %s", output->path, suffixes);
}

static bool prepare(struct outputs *outputs, struct output *output, const struct format *fallback,
                    GError **error)
{
    if (!choose_format(outputs, output, fallback, error) ||
        !output_file_probe(output->path, &output->stream, error))
        return false;
    if (output->format->write == pprof_write && isatty(output->stream))
        return fail(error, "a pprof file is binary, and not for a terminal. Name a file with -o");
    for (const struct output *other = outputs->list; other < output; other++)
        if (g_str_equal(other->path, output->path))
            return fail(error, "-o %s is given twice. Give each output a file of its own", output->path);
    return true;
}

bool outputs_prepare(struct outputs *outputs, const char *default_format, const char *default_stem,
                     GError **error)
{
    outputs->table = outputs->table ?: profile_formats;

    const struct format *fallback =
        format_named_in(outputs->table, outputs->format_name ?: default_format, error);

    if (!fallback)
        return false;
    if (!outputs->paths) {
        outputs->paths = g_new0(char *, 2);
        outputs->paths[0] =
            default_stem ? g_strconcat(default_stem, fallback->suffixes[0], NULL) : g_strdup("-");
    }
    outputs->list = g_new(struct output, g_strv_length(outputs->paths));
    for (char **path = outputs->paths; *path; path++) {
        struct output *output = &outputs->list[outputs->count++];

        *output = (struct output){.path = *path, .stream = -1};
        if (!prepare(outputs, output, fallback, error))
            return false;
    }
    return true;
}

bool outputs_spare(const struct outputs *outputs, char **inputs, GError **error)
{
    struct stat in, out;

    for (size_t i = 0; i < outputs->count; i++) {
        if (stat(outputs->list[i].path, &out) != 0 || !S_ISREG(out.st_mode))
            continue;
        for (char **input = inputs; *input; input++)
            if (stat(*input, &in) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
                return fail(error, "%s is both read and written. Choose another file with -o", *input);
    }
    return true;
}

bool outputs_include(const struct outputs *outputs, format_writer *write)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->list[i].format->write == write)
            return true;
    return false;
}

bool outputs_want_totals_only(const struct outputs *outputs, const struct format *except)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->list[i].format != except && !outputs->list[i].format->totals_only)
            return false;
    return true;
}

void outputs_clear(struct outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        close_fd(&outputs->list[i].stream);
    g_free(outputs->list);
    g_strfreev(outputs->paths);
    g_free(outputs->format_name);
}

static bool write_to(int fd, const char *path, const struct format *format, const struct document *document,
                     GError **error)
{
    g_autofree char *buffer = g_malloc(WRITE_BUFFER);
    FILE *out = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");

    if (!out)
        return output_file_failed(path, errno, error);
    setvbuf(out, buffer, _IOFBF, WRITE_BUFFER);
    format->write(document, out);

    int cause = ferror(out) ? errno ?: EIO : 0;

    if (fclose(out) != 0)
        cause = errno;
    return !cause || output_file_failed(path, cause, error);
}

bool output_write(const struct output *output, const char *path, const struct document *document,
                  GError **error)
{
    CLEANUP(draft_end) struct draft draft = NO_DRAFT;

    if (output->stream >= 0)
        return write_to(output->stream, path, output->format, document, error);
    return draft_begin(&draft, path, error) && write_to(draft.fd, path, output->format, document, error) &&
           draft_publish(&draft, error);
}

bool outputs_write(const struct outputs *outputs, const struct document *document, GError **error)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (!output_write(&outputs->list[i], outputs->list[i].path, document, error))
            return false;
    return true;
}

void outputs_warn_if_empty(const struct document *document)
{
    size_t count;

    if (selection_takes_any(document->selection, document->profile))
        return;
    profile_samples(document->profile, &count);
    if (!count)
        fputs("pyframetop: there are no samples to show\n", stderr);
    else if (document->selection->gil)
        fputs("pyframetop: no sample holds the GIL. Leave out --gil to count the others\n", stderr);
    else
        fputs("pyframetop: every thread was asleep in every sample. Add --idle to count them\n", stderr);
}
