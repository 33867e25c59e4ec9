/* The Callgrind format: each function's own samples by line, and the samples under each of its calls. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "formats/formats.h"
#include "profile/aggregate.h"

/* Readers take a called function's total from its callers, so the outermost frames need one too. */
#define ROOT_NAME "[all]"
#define NOBODY UINT32_MAX

struct cost {
    frame_id function, frame; /* NOBODY for the root */
    frame_id callee;          /* a function; NOBODY for own samples */
    uint64_t samples;
};

struct graph {
    const struct aggregate *aggregate;
    const struct profile *functions;
    const frame_id *function_of;
    GArray *costs;
    GHashTable *places; /* in `costs`, by frame and callee */
    bool *named;        /* by function: its number has been given its names */
};

static void add_cost(struct graph *graph, frame_id frame, frame_id callee, uint64_t samples)
{
    struct cost none = {frame == NOBODY ? NOBODY : graph->function_of[frame], frame, callee, 0};
    uint32_t place = hash_intern_index(graph->places, hash_pair(frame, callee), graph->costs, &none);

    g_array_index(graph->costs, struct cost, place).samples += samples;
}

/* Only the outermost call of a function counts, or recursion would take its total past 100%. */
static void add_stacks(struct graph *graph)
{
    g_autofree uint32_t *entered_in = g_new0(uint32_t, profile_frame_count(graph->functions) + 1);

    for (uint32_t i = 0; i < graph->aggregate->stack_count; i++) {
        const struct stack_total *entry = aggregate_stack(graph->aggregate, i);
        frame_id caller = NOBODY;

        for (uint32_t depth = 0; depth < entry->stack.depth; depth++) {
            frame_id function = graph->function_of[entry->stack.frames[depth]];

            if (entered_in[function] != i + 1)
                add_cost(graph, caller, function, entry->samples);
            entered_in[function] = i + 1;
            caller = entry->stack.frames[depth];
        }
        add_cost(graph, caller, NOBODY, entry->samples);
    }
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;

    return (a->function > b->function) - (a->function < b->function);
}

/* `prefix` is "c" for a function that is called. Names are spelled out once, and then go by number. */
static void put_function(struct graph *graph, const char *prefix, frame_id id, FILE *out)
{
    if (id == NOBODY) {
        fputs("fl=???\nfn=" ROOT_NAME "\n", out);
        return;
    }
    if (graph->named[id]) {
        fprintf(out, "%sfl=(%u)\n%sfn=(%u)\n", prefix, id + 1, prefix, id + 1);
        return;
    }

    const struct frame *function = profile_frame(graph->functions, id);
    g_autofree char *file = text_printable(*function->path ? function->path : "???");
    g_autoptr(GString) label = g_string_new(NULL);

    frame_append_label(label, function, true);
    fprintf(out, "%sfl=(%u) %s\n%sfn=(%u) %s\n", prefix, id + 1, file, prefix, id + 1,
            label->len ? label->str : "???");
    graph->named[id] = true;
}

static void put_costs(struct graph *graph, FILE *out)
{
    for (guint i = 0; i < graph->costs->len; i++) {
        const struct cost *cost = &g_array_index(graph->costs, struct cost, i);
        int line = cost->frame == NOBODY ? 0 : profile_frame(graph->aggregate->profile, cost->frame)->line;

        if (!i || cost->function != cost[-1].function) {
            fputc('\n', out);
            put_function(graph, "", cost->function, out);
        }
        if (cost->callee != NOBODY) {
            put_function(graph, "c", cost->callee, out);
            /* Sampling does not count calls. */
            fprintf(out, "calls=1 %d\n", profile_frame(graph->functions, cost->callee)->first_line);
        }
        fprintf(out, "%d %" PRIu64 "\n", line, cost->samples);
    }
}

void callgrind_write(const struct document *document, FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(document->profile, document->selection);
    g_autofree frame_id *function_of = NULL;
    g_autoptr(Profile) functions = aggregate_functions(aggregate, &function_of);
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(struct cost));
    g_autoptr(GHashTable) places = g_hash_table_new(hash_of_pair, NULL);
    g_autofree bool *named = g_new0(bool, profile_frame_count(functions) + 1);
    struct graph graph = {aggregate, functions, function_of, costs, places, named};

    add_stacks(&graph);
    g_array_sort(costs, compare_costs);
    fprintf(out,
            "# callgrind format\nversion: 1\ncreator: pyframetop\ncmd: %s\npositions: line\nevents: Samples\n"
            "summary: %" PRIu64 "\n",
            document->title, aggregate->samples);
    put_costs(&graph, out);
}
