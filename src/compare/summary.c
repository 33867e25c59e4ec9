#include "compare/summary.h"

#include "base/hash.h"

struct summary *summary_new(uint32_t room)
{
    struct summary *summary = g_new0(struct summary, 1);

    summary->room = room;
    summary->runs = g_array_new(FALSE, TRUE, sizeof(struct summary_run));
    summary->functions = g_array_new(FALSE, TRUE, sizeof(struct summary_function));
    summary->calls = g_array_new(FALSE, TRUE, sizeof(struct summary_call));
    summary->nodes = g_array_new(FALSE, TRUE, sizeof(struct summary_node));
    summary->function_index = g_hash_table_new(g_str_hash, g_str_equal);
    summary->call_index = g_hash_table_new(hash_of_pair, NULL);
    summary->node_index = g_hash_table_new(hash_of_pair, NULL);
    g_array_append_val(summary->nodes, ((struct summary_node){.function = NO_FUNCTION}));
    return summary;
}

void summary_free(struct summary *summary)
{
    for (uint32_t i = 0; i < summary->functions->len; i++) {
        g_free(summary_function(summary, i)->key);
        g_free(summary_function(summary, i)->runs);
    }
    g_hash_table_unref(summary->function_index);
    g_hash_table_unref(summary->call_index);
    g_hash_table_unref(summary->node_index);
    g_array_unref(summary->runs);
    g_array_unref(summary->functions);
    g_array_unref(summary->calls);
    g_array_unref(summary->nodes);
    g_free(summary);
}

void summary_set_python(struct summary *summary, const char *version)
{
    g_strlcpy(summary->python, version, sizeof summary->python);
    g_strcanon(summary->python, G_CSET_DIGITS G_CSET_a_2_z ".,+ ", '?');
}

uint32_t summary_find(const struct summary *summary, const char *key)
{
    return hash_find_index(summary->function_index, key);
}

uint32_t summary_find_node(const struct summary *summary, uint32_t parent, uint32_t function)
{
    return hash_find_index(summary->node_index, hash_pair(parent, function));
}

bool summary_has_call(const struct summary *summary, uint32_t caller, uint32_t callee)
{
    return g_hash_table_contains(summary->call_index, hash_pair(caller, callee));
}

uint32_t summary_intern_function(struct summary *summary, const char *key)
{
    uint32_t known = summary_find(summary, key);

    if (known != NO_FUNCTION)
        return known;

    struct summary_function function = {g_strdup(key), g_new0(struct summary_times, summary->room)};
    return hash_intern_index(summary->function_index, function.key, summary->functions, &function);
}

uint32_t summary_intern_call(struct summary *summary, uint32_t caller, uint32_t callee)
{
    return hash_intern_index(summary->call_index, hash_pair(caller, callee), summary->calls,
                             &(struct summary_call){.caller = caller, .callee = callee});
}

uint32_t summary_intern_node(struct summary *summary, uint32_t parent, uint32_t function)
{
    struct summary_node node = {function, parent, .depth = summary_node(summary, parent)->depth + 1};

    return hash_intern_index(summary->node_index, hash_pair(parent, function), summary->nodes, &node);
}

double summary_mean(const struct summary *summary, uint32_t function, enum clock_kind clock,
                    enum extent extent)
{
    double sum = 0;

    for (uint32_t run = 0; run < summary->runs->len; run++)
        sum += summary_function(summary, function)->runs[run].time[clock][extent];
    return sum / summary->runs->len;
}

double summary_whole(const struct summary *summary, enum clock_kind clock)
{
    double sum = 0;

    for (uint32_t run = 0; run < summary->runs->len; run++)
        sum += summary_run(summary, run)->time[clock];
    return sum / summary->runs->len;
}

double summary_elapsed(const struct summary *summary)
{
    double elapsed = 0;

    for (uint32_t run = 0; run < summary->runs->len; run++)
        elapsed += summary_run(summary, run)->elapsed / summary->runs->len;
    return elapsed;
}

double summary_basis(const struct summary *summary, enum clock_kind clock)
{
    return MIN(summary_whole(summary, clock),
               MAX(summary_elapsed(summary), summary_whole(summary, CLOCK_CPU)));
}

double summary_samples(const struct summary *summary, enum clock_kind clock)
{
    double sum = 0;

    for (uint32_t run = 0; run < summary->runs->len; run++)
        sum += summary_run(summary, run)->samples[clock];
    return sum;
}

uint32_t *summary_main_callers(const struct summary *summary)
{
    uint32_t *callers = g_new(uint32_t, summary->functions->len + 1);
    g_autofree double *most = g_new0(double, summary->functions->len + 1);

    for (uint32_t i = 0; i <= summary->functions->len; i++)
        callers[i] = NO_FUNCTION;
    for (uint32_t i = 0; i < summary->calls->len; i++) {
        const struct summary_call *call = summary_call(summary, i);

        if (call->time > most[call->callee]) {
            most[call->callee] = call->time;
            callers[call->callee] = call->caller;
        }
    }
    return callers;
}

static void merge_tree(struct summary *into, const struct summary *from, const uint32_t *functions)
{
    g_autofree uint32_t *nodes = g_new0(uint32_t, from->nodes->len);

    for (uint32_t i = 1; i < from->nodes->len; i++) {
        const struct summary_node *node = summary_node(from, i);

        nodes[i] = summary_intern_node(into, nodes[node->parent], functions[node->function]);
        for (int clock = 0; clock < CLOCKS; clock++)
            summary_node(into, nodes[i])->time[clock] += node->time[clock];
    }
}

void summary_merge(struct summary *into, const struct summary *from)
{
    g_autofree uint32_t *functions = g_new0(uint32_t, from->functions->len + 1);

    g_assert(into->runs->len + from->runs->len <= into->room);
    for (uint32_t i = 0; i < from->functions->len; i++) {
        functions[i] = summary_intern_function(into, summary_function(from, i)->key);
        memcpy(summary_function(into, functions[i])->runs + into->runs->len, summary_function(from, i)->runs,
               from->runs->len * sizeof(struct summary_times));
    }
    for (uint32_t i = 0; i < from->calls->len; i++) {
        const struct summary_call *call = summary_call(from, i);
        uint32_t index = summary_intern_call(into, functions[call->caller], functions[call->callee]);

        summary_call(into, index)->time += call->time;
    }
    merge_tree(into, from, functions);
    g_array_append_vals(into->runs, from->runs->data, from->runs->len);
    if (!*into->python)
        summary_set_python(into, from->python);
}
