#include <jansson.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/text_file.h"
#include "compare/summary_file.h"
#include "compare/tally.h"
#include "formats/load.h"

#define REMEDY "Restore it from version control, or take it again with 'pyframetop snapshot'"
#define MAX_TIME 1e15

enum {
    MAX_TIMES = 4000000, /* functions times runs */
    SNIFFED_BYTES = 256,
};

static bool damaged(GError **error, const char *what, const char *where)
{
    g_autofree char *place = text_excerpt(where);

    return fail(error, "the snapshot is damaged: %s \"%s\". " REMEDY, what, place);
}

static bool read_time(const json_t *value, double *time)
{
    *time = json_number_value(value);
    return json_is_number(value) && *time >= 0 && *time <= MAX_TIME;
}

static uint32_t intern(struct summary *summary, const char *key)
{
    g_autoptr(GString) printable = g_string_new(NULL);

    text_append_printable(printable, key);
    return summary_intern_function(summary, printable->str);
}

static bool read_runs(struct summary *summary, const json_t *runs, GError **error)
{
    g_array_set_size(summary->runs, json_array_size(runs));
    for (uint32_t i = 0; i < summary->runs->len; i++) {
        const json_t *object = json_array_get(runs, i);
        struct summary_run *run = summary_run(summary, i);
        bool valid = read_time(json_object_get(object, "elapsed"), &run->elapsed);

        for (int clock = 0; clock < CLOCKS; clock++)
            valid = valid && read_time(json_object_get(object, time_members[clock]), &run->time[clock]) &&
                    read_time(json_object_get(object, samples_members[clock]), &run->samples[clock]);
        if (!valid)
            return damaged(error, "a number is missing or out of range in", "runs");
    }
    return true;
}

static bool read_times(const struct summary *summary, struct summary_times *runs, const json_t *object)
{
    for (int clock = 0; clock < CLOCKS; clock++)
        for (int extent = 0; extent < EXTENTS; extent++) {
            const json_t *times = json_object_get(object, times_members[clock][extent])
                                      ?: json_object_get(object, times_members[CLOCK_CPU][extent]);

            if (json_array_size(times) != summary->runs->len)
                return false;
            for (uint32_t run = 0; run < summary->runs->len; run++)
                if (!read_time(json_array_get(times, run), &runs[run].time[clock][extent]))
                    return false;
        }
    return true;
}

static bool read_function(struct summary *summary, const char *key, const json_t *object, GError **error)
{
    uint32_t function = intern(summary, key);
    json_t *callers = json_object_get(object, "callers"), *value;
    const char *caller;
    double percent;

    if (!read_times(summary, summary_function(summary, function)->runs, object))
        return damaged(error, "there is not one valid time for each run in", key);

    double time = summary_mean(summary, function, CLOCK_WALL, EXTENT_TOTAL) * summary->runs->len;
    json_object_foreach(callers, caller, value)
    {
        uint32_t call = summary_intern_call(summary, intern(summary, caller), function);

        if (!read_time(value, &percent) || percent > 100)
            return damaged(error, "a caller has no valid percentage in", key);
        summary_call(summary, call)->time = time * percent / 100;
    }
    return true;
}

static bool read_tree(struct summary *summary, const json_t *rows, GError **error)
{
    for (uint32_t i = 0, node = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *key = json_string_value(json_array_get(row, 1));
        double depth, time[CLOCKS];

        if (!key || !read_time(json_array_get(row, 0), &depth) || depth < 1 ||
            depth > MIN(summary_node(summary, node)->depth + 1, MAX_TREE_DEPTH) ||
            !read_time(json_array_get(row, 2), &time[CLOCK_CPU]) ||
            !read_time(json_array_get(row, 3), &time[CLOCK_WALL]))
            return damaged(error, "the tree has an invalid row for", key ?: "");
        while (summary_node(summary, node)->depth >= depth)
            node = summary_node(summary, node)->parent;
        node = summary_intern_node(summary, node, intern(summary, key));
        for (int clock = 0; clock < CLOCKS; clock++)
            summary_node(summary, node)->time[clock] += time[clock] * summary->runs->len;
    }
    return true;
}

static bool check_header(const json_t *root, GError **error)
{
    double version = json_number_value(json_object_get(root, "version"));
    size_t runs = json_array_size(json_object_get(root, "runs"));
    size_t names = json_array_size(json_object_get(root, "tree"));
    const char *key;
    json_t *function;

    if (g_strcmp0(json_string_value(json_object_get(root, "format")), SNAPSHOT_FORMAT) != 0)
        return fail(error, "it is JSON, but not a snapshot. Make one with 'pyframetop snapshot'");
    if (version > SNAPSHOT_VERSION)
        return fail(error,
                    "it is a snapshot of version %g, and this pyframetop reads up to version %d. "
                    "Upgrade pyframetop, or take the snapshot again with this one",
                    version, SNAPSHOT_VERSION);
    if (version < 1)
        return damaged(error, "it has no valid", "version");
    if (!runs || runs > MAX_RUNS)
        return damaged(error, "it must have from 1 to 1000", "runs");
    if (!json_is_object(json_object_get(root, "functions")))
        return damaged(error, "it has no", "functions");
    json_object_foreach(json_object_get(root, "functions"), key, function)
    {
        names += 1 + json_object_size(json_object_get(function, "callers"));
    }
    return names <= MAX_TIMES / runs ||
           fail(error, "it has %zu names and %zu runs; their product may be %d. Take it with fewer runs",
                names, runs, MAX_TIMES);
}

static json_t *parse_json(const char *text, size_t size, GError **error)
{
    size_t mark = size >= strlen("\ufeff") ? text_file_mark(text) : 0;
    json_error_t cause;
    json_t *root = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &cause);

    if (root)
        return root;

    g_autofree char *reason = text_printable(cause.text);
    if (g_strstr_len(text, (gssize)size, "\n<<<<<<< "))
        fail(error, "it holds a merge conflict. Keep one side, or take the snapshot again");
    else
        fail(error, "the snapshot is damaged at line %d: %s. " REMEDY, cause.line, reason);
    return NULL;
}

struct summary *summary_parse(const char *text, size_t size, GError **error)
{
    json_auto_t *root = parse_json(text, size, error);
    const char *key;
    json_t *function;

    if (!root || !check_header(root, error))
        return NULL;

    g_autoptr(Summary) summary = summary_new(json_array_size(json_object_get(root, "runs")));

    summary_set_python(summary, json_string_value(json_object_get(root, "python")) ?: "");
    if (!read_runs(summary, json_object_get(root, "runs"), error))
        return NULL;
    json_object_foreach(json_object_get(root, "functions"), key, function)
    {
        if (!read_function(summary, key, function, error))
            return NULL;
    }
    return read_tree(summary, json_object_get(root, "tree"), error) ? g_steal_pointer(&summary) : NULL;
}

/* The first line of folded stacks could start with a brace too, but not go on as an object does. */
static bool starts_as_json(struct cursor bytes)
{
    g_autofree char *start = g_strndup((const char *)bytes.next, MIN(cursor_left(&bytes), SNIFFED_BYTES));

    return g_regex_match_simple("^\\s*\\{\\s*(\"|}|<<<|$)", start + text_file_mark(start), G_REGEX_RAW, 0);
}

static struct summary *read_any(const char *path, bool *cut_short, GError **error)
{
    CLEANUP(input_close) struct input opened;
    struct input *input = &opened;

    if (!input_open_path(input, path, error) || !input_fill(input, SNIFFED_BYTES, error))
        return NULL;
    if (starts_as_json(input->bytes)) {
        if (!input_fill(input, MAX_SNAPSHOT_BYTES + 1, error))
            return NULL;
        if (cursor_left(&input->bytes) <= MAX_SNAPSHOT_BYTES)
            return summary_parse((const char *)input->bytes.next, cursor_left(&input->bytes), error);
        fail(error, "a snapshot may have %d MiB, and this is larger. Is it the right file?",
             MAX_SNAPSHOT_BYTES >> 20);
        return NULL;
    }

    struct load load = {.totals_only = true};
    g_autoptr(Profile) profile = load_opened(input, &load, error);

    *cut_short = load.unfinished;
    return profile ? tally_recording(profile) : NULL;
}

struct summary *summary_load(const char *path, bool *cut_short, GError **error)
{
    struct summary *summary = read_any(path, cut_short, error);

    if (!summary)
        input_name_error(path, error);
    return summary;
}
