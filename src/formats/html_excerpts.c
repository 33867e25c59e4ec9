/* Chooses the source text that goes into the page. */
#include <string.h>

#include "formats/html_data.h"

/* A small profile makes a small page. */
enum {
    LEAST_BYTES = 32 << 10,
    BYTES_PER_SAMPLE = 4,
    MOST_BYTES = 1 << 20,
    BYTES_AROUND_A_LINE = 10,
};

/* A line where time is spent says more than one that only calls, and CPU time more than waiting. */
enum {
    LEAF_WEIGHT = 10,
    RUNNING_WEIGHT = 20,
};

struct heat {
    frame_id frame;
    double heat;
};

static int hotter_first(const void *left, const void *right)
{
    const struct heat *a = left, *b = right;

    return (a->heat < b->heat) - (a->heat > b->heat);
}

static struct heat *frames_by_heat(const struct aggregate *aggregate)
{
    uint32_t frame_count = profile_frame_count(aggregate->profile);
    g_autofree double *of_stack = g_new0(double, aggregate->stack_count + 1);
    struct heat *frames = g_new0(struct heat, frame_count + 1);
    size_t count;
    const struct sample *runs = profile_samples(aggregate->profile, &count);

    for (size_t i = 0; i < count; i++)
        of_stack[runs[i].stack] +=
            (double)runs[i].count * (runs[i].state & STATE_RUNNING ? RUNNING_WEIGHT : 1);
    for (stack_id id = 0; id < aggregate->stack_count; id++) {
        struct stack stack = profile_stack(aggregate->profile, id);

        for (uint32_t i = 0; i < stack.depth; i++)
            frames[stack.frames[i]].heat += of_stack[id] * (i + 1 == stack.depth ? LEAF_WEIGHT : 1);
    }
    for (frame_id id = 0; id < frame_count; id++)
        frames[id].frame = id;
    qsort(frames, frame_count, sizeof *frames, hotter_first);
    return frames;
}

/* Leaves out what comes before the frame's function. Returns the bytes added. */
static size_t add_around(json_t *lines, struct sources *sources, const struct frame *frame, int line)
{
    size_t bytes = 0;

    for (int near = MAX(line - SOURCE_CONTEXT, MIN(frame->first_line, line)); near <= line + SOURCE_CONTEXT;
         near++) {
        const char *text = sources_line(sources, frame->path, near);
        g_autofree char *key = g_strdup_printf("%d", near);

        if (text && !json_object_get(lines, key)) {
            json_object_set_new(lines, key, json_string(text));
            bytes += strlen(text) + BYTES_AROUND_A_LINE;
        }
    }
    return bytes;
}

json_t *html_excerpts(const struct aggregate *aggregate, struct sources *sources, struct page_strings *paths)
{
    g_autofree struct heat *frames = frames_by_heat(aggregate);
    size_t bytes = 0, budget = CLAMP(aggregate->samples * BYTES_PER_SAMPLE, LEAST_BYTES, MOST_BYTES);
    json_t *files = json_object();

    sources_wait(sources);
    for (uint32_t i = 0; i < profile_frame_count(aggregate->profile) && bytes < budget; i++) {
        const struct frame *frame = profile_frame(aggregate->profile, frames[i].frame);

        if (!sources_line(sources, frame->path, frame->line))
            continue;

        g_autofree char *key = g_strdup_printf("%u", html_number_of(paths, frame->path));
        if (!json_object_get(files, key))
            json_object_set_new(
                files, key, json_pack("{sb s{}}", "changed", sources_changed(sources, frame->path), "lines"));

        json_t *lines = json_object_get(json_object_get(files, key), "lines");
        bytes += add_around(lines, sources, frame, frame->line);
        if (sources_line(sources, frame->path, frame->first_line))
            bytes += add_around(lines, sources, frame, frame->first_line);
    }
    return files;
}
