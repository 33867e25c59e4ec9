/* The Firefox Profiler's processed format. The profiler upgrades every earlier version as it loads. */
#include "base/clock.h"
#include "formats/formats.h"
#include "formats/json_rows.h"
#include "profile/aggregate.h"
#include "profile/time_kind.h"
#include "profile/timeline.h"

#define NO_STACK UINT32_MAX

enum {
    PROCESSED_VERSION = 60, /* the first in which threads share their stacks */
    GECKO_VERSION = 33,
    RESOURCE_UNKNOWN = 0,
    MAX_POINTS = 1000000, /* that runs are spread over, beyond one each */
};

/* One row of a thread's sample table. */
struct point {
    int64_t time;
    uint32_t stack, weight;
};

struct strings {
    json_t *list, *indexes;
};

/* A table is an object of columns. Adds a row, given as an object, and frees it. */
static void add_row(json_t *table, json_t *row)
{
    json_t *length = json_object_get(table, "length"), *value;
    const char *column;

    json_object_foreach(row, column, value) json_array_append(json_object_get(table, column), value);
    json_integer_set(length, json_integer_value(length) + 1);
    json_decref(row);
}

static json_t *new_table(const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", 0);
    json_t *table = json_pack("{s:i}", "length", 0);

    for (char **name = names; *name; name++)
        json_object_set_new(table, *name, json_array());
    return table;
}

/* The place of `text` in a list that holds each once. */
static json_t *index_of(struct strings *strings, const char *text)
{
    if (!json_object_get(strings->indexes, text)) {
        json_object_set_new(strings->indexes, text, json_integer(json_object_size(strings->indexes)));
        json_array_append_new(strings->list, json_printable(text));
    }
    return json_object_get(strings->indexes, text);
}

static json_t *line_or_null(int line)
{
    return line ? json_integer(line) : json_null();
}

/* A source is a file, and a resource a library. */
static void add_functions(json_t *shared, const struct profile *functions)
{
    json_t *table = new_table("name isJS relevantForJS resource source lineNumber columnNumber");
    json_t *resources = new_table("lib name host type"), *sources = new_table("uuid filename");
    json_auto_t *indexes = json_object(), *source_of = json_object(), *resource_of = json_object();
    struct strings strings = {json_array(), indexes};

    for (frame_id id = 0; id < profile_frame_count(functions); id++) {
        const struct frame *function = profile_frame(functions, id);
        g_autofree char *name = frame_short_label(function);
        const char *path = function->path, *module = function->module;

        if (*path && !json_object_get(source_of, path)) {
            json_object_set_new(source_of, path, json_integer(json_object_size(source_of)));
            add_row(sources, json_pack("{s:n, s:O}", "uuid", "filename", index_of(&strings, path)));
        }
        if (*module && !json_object_get(resource_of, module)) {
            json_object_set_new(resource_of, module, json_integer(json_object_size(resource_of)));
            add_row(resources, json_pack("{s:n, s:O, s:n, s:i}", "lib", "name", index_of(&strings, module),
                                         "host", "type", RESOURCE_UNKNOWN));
        }
        add_row(table, json_pack("{s:O, s:b, s:b, s:i, s:O?, s:o, s:n}", "name", index_of(&strings, name),
                                 "isJS", function->kind == FRAME_PYTHON, "relevantForJS",
                                 function->kind != FRAME_NATIVE, "resource",
                                 *module ? (int)json_integer_value(json_object_get(resource_of, module)) : -1,
                                 "source", json_object_get(source_of, path), "lineNumber",
                                 line_or_null(function->first_line), "columnNumber"));
    }
    json_object_update_new(shared, json_pack("{s:o, s:o, s:o, s:o}", "funcTable", table, "resourceTable",
                                             resources, "sources", sources, "stringArray", strings.list));
}

static json_t *make_shared(const struct aggregate *aggregate)
{
    g_autofree frame_id *function_of = NULL;
    g_autoptr(Profile) functions = aggregate_functions(aggregate, &function_of);
    json_t *frames =
        new_table("address inlineDepth category subcategory func nativeSymbol innerWindowID line column");
    json_t *shared = json_pack("{s:o, s:o}", "frameTable", frames, "nativeSymbols",
                               new_table("libIndex address name functionSize"));

    for (frame_id id = 0; id < profile_frame_count(aggregate->profile); id++) {
        const struct frame *frame = profile_frame(aggregate->profile, id);

        add_row(frames, json_pack("{s:i, s:i, s:i, s:i, s:i, s:n, s:n, s:o, s:n}", "address", -1,
                                  "inlineDepth", 0, "category", (int)time_kind_of_frame(frame), "subcategory",
                                  0, "func", (int)function_of[id], "nativeSymbol", "innerWindowID", "line",
                                  line_or_null(frame->line), "column"));
    }
    add_functions(shared, functions);
    return shared;
}

static json_t *make_meta(const struct document *document)
{
    static const char *const colors[] = {
        [TIME_INTERPRETED] = "yellow", [TIME_JIT_CODE] = "green", [TIME_JIT_COMPILE] = "purple",
        [TIME_NATIVE] = "blue",        [TIME_GC] = "orange",      [TIME_WAITING] = "transparent",
        [TIME_KINDS] = "grey",
    };
    json_t *categories = json_array();

    for (enum time_kind kind = 0; kind <= TIME_KINDS; kind++)
        json_array_append_new(categories, json_pack("{s:s, s:s, s:[s]}", "name",
                                                    kind < TIME_KINDS ? time_kind_name(kind) : "Other",
                                                    "color", colors[kind], "subcategories", "Other"));
    return json_pack("{s:f, s:f, s:i, s:o, s:s, s:i, s:i, s:i, s:[], s:b, s:b, s:b, s:s}", "interval",
                     (double)timeline_step(document->profile) / NS_PER_MS, "startTime",
                     (double)profile_read_facts(document->profile)->start / NS_PER_MS, "processType", 0,
                     "categories", categories, "product", document->title, "stackwalk", 0, "version",
                     GECKO_VERSION, "preprocessedProfileVersion", PROCESSED_VERSION, "markerSchema",
                     "symbolicated", true, "symbolicationNotSupported", true, "sourceCodeIsNotOnSearchfox",
                     true, "importedFrom", "pyframetop");
}

static void put_stack(FILE *out, size_t index, uint32_t stack)
{
    if (stack == NO_STACK)
        fputs_unlocked(index ? ",null" : "null", out);
    else
        json_put_element(out, index, stack);
}

/* Its rows are the nodes of the call tree, less the root. */
static void put_stack_table(FILE *out, const struct aggregate *aggregate, uint32_t *leaves)
{
    g_autoptr(GArray) tree = aggregate_call_tree(aggregate, leaves);

    fprintf(out, ",\n\"stackTable\":{\"length\":%u,\"frame\":[", tree->len - 1);
    for (guint i = 1; i < tree->len; i++)
        json_put_element(out, i - 1, g_array_index(tree, struct call_node, i).frame);
    fputs("],\n\"prefix\":[", out);
    for (guint i = 1; i < tree->len; i++)
        put_stack(out, i - 1, g_array_index(tree, struct call_node, i).parent - 1);
    fputs("]}", out);
}

/* The profiler draws a sample up to halfway to the next, so a gap needs an empty one at each end. */
static GArray *make_points(const struct track *track, const uint32_t *leaves, int64_t step, uint64_t stride)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(struct point));

    for (size_t i = 0; i < track->count; i++) {
        const struct sample *run = &track->runs[i];
        int64_t end = timeline_end(run, run->count, step);

        for (uint64_t done = 0; done < run->count; done += stride) {
            struct point point = {timeline_end(run, done, step), leaves[run->stack] - 1,
                                  MIN(stride, run->count - done)};

            g_array_append_val(points, point);
        }
        if (i + 1 < track->count && run[1].time > end)
            g_array_append_vals(points,
                                (struct point[]){{end, NO_STACK, 0}, {run[1].time - step, NO_STACK, 0}}, 2);
    }
    return points;
}

static void put_thread(FILE *out, const struct track *track, guint index, const GArray *points)
{
    const struct profile_thread *thread = &track->thread;
    g_autofree char *name = timeline_track_name(track), *pid = g_strdup_printf("%d", thread->pid);
    g_autofree char *process = g_strconcat("Process ", pid, NULL);

    json_put_open(out, json_pack("{s:s, s:s, s:i, s:n, s:i, s:n, s:[], s:s, s:b, s:s, s:i, s:o}",
                                 "processName", process, "processType", "default", "processStartupTime", 0,
                                 "processShutdownTime", "registerTime", 0, "unregisterTime", "pausedRanges",
                                 "name", name, "isMainThread", thread->tid && thread->tid == thread->pid,
                                 "pid", pid, "tid", thread->tid ?: (int)index + 1, "markers",
                                 new_table("data name startTime endTime phase category")));
    fprintf(out, ",\n\"samples\":{\"weightType\":\"samples\",\"length\":%u,\"stack\":[", points->len);
    for (guint i = 0; i < points->len; i++)
        put_stack(out, i, g_array_index(points, struct point, i).stack);
    fputs("],\n\"weight\":[", out);
    for (guint i = 0; i < points->len; i++)
        json_put_element(out, i, g_array_index(points, struct point, i).weight);
    fputs("],\n\"time\":[", out);
    for (guint i = 0; i < points->len; i++) {
        json_put_element(out, i, g_array_index(points, struct point, i).time / NS_PER_US);
        fputs_unlocked("e-3", out); /* milliseconds */
    }
    fputs("]}}", out);
}

void firefox_write(const struct document *document, FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(document->profile, document->selection);
    g_autoptr(GArray) tracks = timeline_tracks(aggregate->profile);
    g_autofree uint32_t *leaves = g_new0(uint32_t, aggregate->stack_count + 1);
    uint64_t stride =
        profile_read_facts(document->profile)->untimed ? UINT32_MAX : aggregate->samples / MAX_POINTS + 1;

    json_put_open(out, json_pack("{s:o, s:[]}", "meta", make_meta(document), "libs"));
    fputs(",\n\"shared\":", out);
    json_put_open(out, make_shared(aggregate));
    put_stack_table(out, aggregate, leaves);
    fputs("},\n\"threads\":[", out);
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *track = &g_array_index(tracks, struct track, i);
        g_autoptr(GArray) points = make_points(track, leaves, timeline_step(document->profile), stride);

        fputs(i ? ",\n" : "\n", out);
        put_thread(out, track, i, points);
    }
    fputs("]}\n", out);
}
