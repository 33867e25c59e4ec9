/* speedscope's own format: one sampled profile for each thread. */
#include <inttypes.h>
#include <string.h>

#include "formats/formats.h"
#include "formats/json_rows.h"
#include "profile/aggregate.h"
#include "profile/timeline.h"

static void put_frames(FILE *out, const struct aggregate *aggregate)
{
    for (frame_id id = 0; id < profile_frame_count(aggregate->profile); id++) {
        const struct frame *frame = profile_frame(aggregate->profile, id);

        fputs(id ? ",\n" : "\n", out);
        json_put(out, json_pack("{s:s, s:o*, s:o*}", "name", aggregate->labels[id], "file",
                                *frame->path ? json_printable(frame->path) : NULL, "line",
                                frame->line ? json_integer(frame->line) : NULL));
    }
}

/* "[1,2,3]" for each stack, by id: most are written many times. */
static GPtrArray *format_stacks(const struct profile *profile)
{
    GPtrArray *texts = g_ptr_array_new_full(profile_stack_count(profile), g_free);
    g_autoptr(GString) scratch = g_string_new(NULL);

    for (stack_id id = 0; id < profile_stack_count(profile); id++) {
        struct stack stack = profile_stack(profile, id);
        char *start = g_string_set_size(scratch, (size_t)stack.depth * (MAX_DIGITS + 1) + 1)->str,
             *at = start;

        for (uint32_t i = 0; i < stack.depth; i++) {
            *at++ = i ? ',' : '[';
            at = json_format_number(at, stack.frames[i]);
        }
        *at++ = ']';
        g_ptr_array_add(texts, g_strndup(start, at - start));
    }
    return texts;
}

static void put_track(FILE *out, const struct track *track, const GPtrArray *stacks, int64_t sample_time)
{
    g_autofree char *name = timeline_track_name(track);
    uint64_t total = 0;

    json_put_open(out, json_pack("{s:s, s:s, s:s}", "type", "sampled", "name", name, "unit",
                                 sample_time ? "nanoseconds" : "none"));
    fputs(",\n\"samples\":[", out);
    for (size_t i = 0; i < track->count; i++) {
        if (i)
            putc_unlocked(',', out);
        fputs_unlocked(stacks->pdata[track->runs[i].stack], out);
    }
    fputs("],\n\"weights\":[", out);
    for (size_t i = 0; i < track->count; i++) {
        uint64_t weight = (uint64_t)track->runs[i].count * MAX(sample_time, 1);

        json_put_element(out, i, weight);
        total += weight;
    }
    fprintf(out, "],\n\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
}

void speedscope_write(const struct document *document, FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_unsorted(document->profile, document->selection);
    g_autoptr(GArray) tracks = timeline_tracks(aggregate->profile);
    g_autoptr(GPtrArray) stacks = format_stacks(aggregate->profile);

    json_put_open(out, json_pack("{s:s, s:s, s:s}", "$schema",
                                 "https://www.speedscope.app/file-format-schema.json", "exporter",
                                 "pyframetop", "name", document->title));
    fputs(",\n\"shared\":{\"frames\":[", out);
    put_frames(out, aggregate);
    fputs("]},\n\"profiles\":[", out);
    for (guint i = 0; i < tracks->len; i++) {
        fputs(i ? ",\n" : "\n", out);
        put_track(out, &g_array_index(tracks, struct track, i), stacks,
                  facts_sample_time(profile_read_facts(document->profile)));
    }
    fputs("]}\n", out);
}
