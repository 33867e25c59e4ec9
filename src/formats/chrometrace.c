/* The Trace Event Format, for Perfetto: a slice for as long as a frame stays on its thread's stack. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "formats/formats.h"
#include "formats/json_rows.h"
#include "profile/aggregate.h"
#include "profile/time_kind.h"
#include "profile/timeline.h"

#define END_HEAD ",\n{\"ph\":\"E\""

struct slicer {
    FILE *out;
    const GPtrArray *heads; /* by frame id, a begin event up to its thread and time */
    char tail[128], *time_at;
    struct stack open;
};

static GPtrArray *format_heads(const struct aggregate *aggregate)
{
    GPtrArray *heads = g_ptr_array_new_with_free_func(g_free);

    for (frame_id id = 0; id < profile_frame_count(aggregate->profile); id++) {
        enum time_kind kind = time_kind_of_frame(profile_frame(aggregate->profile, id));
        json_auto_t *event = json_pack("{s:s, s:s, s:s}", "ph", "B", "name", aggregate->labels[id], "cat",
                                       kind == TIME_KINDS ? "marker" : time_kind_name(kind));
        char *members = json_dumps(event, JSON_COMPACT | JSON_EMBED);

        g_ptr_array_add(heads, g_strconcat(",\n{", members, NULL));
        free(members);
    }
    return heads;
}

/* Ends and begins slices so that `stack` is what is open. */
static void move_to(struct slicer *slicer, struct stack stack, int64_t time)
{
    uint32_t shared = stack_shared_depth(slicer->open, stack);
    char *end = json_format_number(slicer->time_at, time / NS_PER_US);

    *end++ = '}';
    for (uint32_t i = shared; i < slicer->open.depth; i++) {
        fwrite_unlocked(END_HEAD, 1, strlen(END_HEAD), slicer->out);
        fwrite_unlocked(slicer->tail, 1, end - slicer->tail, slicer->out);
    }
    for (uint32_t i = shared; i < stack.depth; i++) {
        fputs_unlocked(slicer->heads->pdata[stack.frames[i]], slicer->out);
        fwrite_unlocked(slicer->tail, 1, end - slicer->tail, slicer->out);
    }
    slicer->open = stack;
}

static void put_track(struct slicer *slicer, const struct profile *profile, const struct track *track,
                      int tid)
{
    g_autofree char *name = timeline_track_name(track);
    int pid = track->thread.pid ?: 1; /* 0 is the kernel's idle task */
    int64_t step = timeline_step(profile);

    json_put(slicer->out, json_pack("{s:s, s:s, s:i, s:i, s:{s:s}}", "ph", "M", "name", "thread_name", "pid",
                                    pid, "tid", tid, "args", "name", name));
    slicer->time_at = slicer->tail + g_snprintf(slicer->tail, sizeof slicer->tail,
                                                ",\"pid\":%d,\"tid\":%d,\"ts\":", pid, tid);
    for (size_t i = 0; i < track->count; i++) {
        const struct sample *run = &track->runs[i];
        int64_t end = timeline_end(run, run->count, step);

        move_to(slicer, profile_stack(profile, run->stack), run->time);
        if (i + 1 == track->count || run[1].time > end)
            move_to(slicer, (struct stack){0}, end);
    }
}

void chrometrace_write(const struct document *document, FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_new(document->profile, document->selection);
    g_autoptr(GArray) tracks = timeline_tracks(aggregate->profile);
    g_autoptr(GPtrArray) heads = format_heads(aggregate);
    struct slicer slicer = {.out = out, .heads = heads};

    fputs("{\"traceEvents\":[", out);
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *track = &g_array_index(tracks, struct track, i);

        fputs(i ? ",\n" : "\n", out);
        put_track(&slicer, aggregate->profile, track, track->thread.tid ?: (int)i + 1);
    }
    fputs("\n]}\n", out);
}
