/* One line for each run, function and node, in an order that does not depend on the times. */
#include <math.h>
#include <stdlib.h>

#include "compare/summary_file.h"
#include "formats/json_rows.h"
#include "profile/frame.h"

#define SMALLEST_FUNCTION 0.001
#define SMALLEST_NODE 0.01
#define SMALLEST_CALLER 0.05 /* of the callee's time */

enum {
    MOST_CALLERS = 5
};

const char *const times_members[CLOCKS][EXTENTS] = {{"own_cpu", "total_cpu"}, {"own_wall", "total_wall"}};
const char *const time_members[CLOCKS] = {"cpu", "wall"};
const char *const samples_members[CLOCKS] = {"cpu_samples", "wall_samples"};

struct writer {
    const struct summary *summary;
    FILE *out;
    double whole[CLOCKS]; /* what a function is measured against */
    bool *kept;           /* by function */
};

static const char *key_of(const struct summary *summary, uint32_t function)
{
    return summary_function(summary, function)->key;
}

static void write_key(const struct writer *writer, uint32_t function)
{
    json_put(writer->out, json_string(key_of(writer->summary, function)));
}

static void write_runs(const struct writer *writer)
{
    fputs("\"runs\": [", writer->out);
    for (uint32_t i = 0; i < writer->summary->runs->len; i++) {
        const struct summary_run *run = summary_run(writer->summary, i);

        fprintf(writer->out, "%s\n  {\"elapsed\": %lld", i ? "," : "", llround(run->elapsed));
        for (int clock = 0; clock < CLOCKS; clock++)
            fprintf(writer->out, ", \"%s\": %lld, \"%s\": %lld", time_members[clock],
                    llround(run->time[clock]), samples_members[clock], llround(run->samples[clock]));
        fputc('}', writer->out);
    }
    fputs("\n],\n", writer->out);
}

static bool is_worth_keeping(const struct writer *writer, uint32_t function)
{
    for (int clock = 0; clock < CLOCKS; clock++) {
        double mean = summary_mean(writer->summary, function, clock, EXTENT_TOTAL);

        if (mean > 0 && mean >= SMALLEST_FUNCTION * writer->whole[clock])
            return true;
    }
    return g_str_equal(key_of(writer->summary, function), MARKER_JIT_COMPILE);
}

static bool ever_slept(const struct summary *summary, uint32_t function)
{
    for (uint32_t run = 0; run < summary->runs->len; run++) {
        const struct summary_times *times = &summary_function(summary, function)->runs[run];

        if (llround(times->time[CLOCK_WALL][EXTENT_TOTAL]) != llround(times->time[CLOCK_CPU][EXTENT_TOTAL]))
            return true;
    }
    return false;
}

static void write_times(const struct writer *writer, uint32_t function, enum clock_kind clock)
{
    const struct summary_times *runs = summary_function(writer->summary, function)->runs;

    for (int extent = 0; extent < EXTENTS; extent++) {
        fprintf(writer->out, "\"%s\": [", times_members[clock][extent]);
        for (uint32_t run = 0; run < writer->summary->runs->len; run++)
            json_put_element(writer->out, run, llround(runs[run].time[clock][extent]));
        fputs("], ", writer->out);
    }
}

/* By callee, and then the heaviest first. */
static int compare_calls(const void *left, const void *right, void *summary)
{
    const struct summary_call *a = left, *b = right;

    if (a->callee != b->callee)
        return strcmp(key_of(summary, a->callee), key_of(summary, b->callee));
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    return strcmp(key_of(summary, a->caller), key_of(summary, b->caller));
}

static void write_callers(const struct writer *writer, uint32_t function, const struct summary_call *calls,
                          size_t count)
{
    double time =
        summary_mean(writer->summary, function, CLOCK_WALL, EXTENT_TOTAL) * writer->summary->runs->len;
    json_t *callers = json_object();

    for (size_t i = 0; i < MIN(count, MOST_CALLERS) && calls[i].time >= SMALLEST_CALLER * time; i++)
        json_object_set_new(callers, key_of(writer->summary, calls[i].caller),
                            json_integer(llround(100 * MIN(calls[i].time / time, 1))));
    fputs("\"callers\": ", writer->out);
    json_dumpf(callers, writer->out, JSON_SORT_KEYS);
    json_decref(callers);
}

static int compare_functions(const void *left, const void *right, void *summary)
{
    return strcmp(key_of(summary, *(const uint32_t *)left), key_of(summary, *(const uint32_t *)right));
}

static void write_functions(const struct writer *writer)
{
    const struct summary *summary = writer->summary;
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) calls = g_array_new(TRUE, FALSE, sizeof(struct summary_call));

    for (uint32_t i = 0; i < summary->functions->len; i++)
        if (writer->kept[i])
            g_array_append_val(order, i);
    for (uint32_t i = 0; i < summary->calls->len; i++)
        if (writer->kept[summary_call(summary, i)->callee])
            g_array_append_vals(calls, summary_call(summary, i), 1);
    g_array_sort_with_data(order, compare_functions, (void *)summary);
    g_array_sort_with_data(calls, compare_calls, (void *)summary);

    fputs("\"functions\": {", writer->out);
    for (uint32_t i = 0, next_call = 0; i < order->len; i++) {
        uint32_t function = g_array_index(order, uint32_t, i), first_call = next_call;

        while (next_call < calls->len &&
               g_array_index(calls, struct summary_call, next_call).callee == function)
            next_call++;
        fputs(i ? ",\n  " : "\n  ", writer->out);
        write_key(writer, function);
        fputs(": {", writer->out);
        write_times(writer, function, CLOCK_CPU);
        if (ever_slept(summary, function))
            write_times(writer, function, CLOCK_WALL);
        write_callers(writer, function, &g_array_index(calls, struct summary_call, first_call),
                      next_call - first_call);
        fputc('}', writer->out);
    }
    fputs("\n},\n", writer->out);
}

/* By parent, and then backwards, as they are taken off a stack. */
static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct summary *summary = context;
    const struct summary_node *a = summary_node(summary, *(const uint32_t *)left),
                              *b = summary_node(summary, *(const uint32_t *)right);

    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return strcmp(key_of(summary, b->function), key_of(summary, a->function));
}

static GArray *heavy_nodes(const struct writer *writer)
{
    const struct summary *summary = writer->summary;
    GArray *heavy = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 1; i < summary->nodes->len; i++)
        for (int clock = 0; clock < CLOCKS; clock++)
            if (summary_node(summary, i)->time[clock] / summary->runs->len >
                SMALLEST_NODE * writer->whole[clock]) {
                g_array_append_val(heavy, i);
                break;
            }
    g_array_sort_with_data(heavy, compare_nodes, (void *)summary);
    return heavy;
}

static void write_tree(const struct writer *writer)
{
    const struct summary *summary = writer->summary;
    g_autoptr(GArray) heavy = heavy_nodes(writer);
    g_autoptr(GArray) pending = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autofree uint32_t *first_child = g_new0(uint32_t, summary->nodes->len);
    g_autofree uint32_t *children = g_new0(uint32_t, summary->nodes->len);
    const char *separator = "";

    for (uint32_t i = heavy->len; i-- > 0;) {
        uint32_t parent = summary_node(summary, g_array_index(heavy, uint32_t, i))->parent;

        first_child[parent] = i;
        children[parent]++;
    }
    fputs("\"tree\": [", writer->out);
    for (g_array_set_size(pending, 1); pending->len;) {
        uint32_t index = g_array_index(pending, uint32_t, pending->len - 1);
        const struct summary_node *node = summary_node(summary, index);

        g_array_set_size(pending, pending->len - 1);
        if (children[index])
            g_array_append_vals(pending, &g_array_index(heavy, uint32_t, first_child[index]),
                                children[index]);
        if (!index)
            continue;
        fprintf(writer->out, "%s\n  [%u, ", separator, node->depth);
        write_key(writer, node->function);
        fprintf(writer->out, ", %lld, %lld]", llround(node->time[CLOCK_CPU] / summary->runs->len),
                llround(node->time[CLOCK_WALL] / summary->runs->len));
        separator = ",";
    }
    fputs("\n]\n", writer->out);
}

void summary_write(const struct summary *summary, FILE *out)
{
    g_autofree bool *kept = g_new0(bool, summary->functions->len + 1);
    struct writer writer = {
        summary, out, {summary_basis(summary, CLOCK_CPU), summary_basis(summary, CLOCK_WALL)}, kept};

    for (uint32_t i = 0; i < summary->functions->len; i++)
        kept[i] = is_worth_keeping(&writer, i);
    fprintf(out, "{\n\"format\": \"" SNAPSHOT_FORMAT "\",\n\"version\": %d,\n\"unit\": \"ms\",\n\"python\": ",
            SNAPSHOT_VERSION);
    json_put(out, json_string(summary->python));
    fputs(",\n", out);
    write_runs(&writer);
    write_functions(&writer);
    write_tree(&writer);
    fputs("}\n", out);
}
