/* The Trace Event Format, for Perfetto: a slice for as long as a frame stays on its thread's stack. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "formats/formats.h"
#include "formats/json_rows.h"
#include "profile/aggregate.h"
#include "profile/time_kind.h"
#include "profile/timeline.h"

enum {
    MAX_SLICES = 1000000, /* about 200 MB, of the gigabytes that a long run would take */
    SCALES = 64,
};

/* How a run's stack joins the one before it. */
struct joint {
    uint32_t shared; /* frames; none after a gap */
    uint32_t depth;  /* of its stack */
    uint32_t shown;  /* the depth down to which the slices that begin here are written */
};

/* A slice whose end is not known yet. */
struct open_slice {
    size_t first_run;
    uint64_t samples_before;
};

struct trace {
    FILE *out;
    const struct profile *profile;
    int64_t step;
    const GPtrArray *heads;  /* by frame id, the start of its events */
    uint64_t slices[SCALES]; /* how many there are of 2^n samples and more, up to the next n */
    unsigned scale;          /* that of the shortest ones to write */
    char tail[128], *time_at;
};

static GPtrArray *format_heads(const struct aggregate *aggregate)
{
    GPtrArray *heads = g_ptr_array_new_with_free_func(g_free);

    for (frame_id id = 0; id < profile_frame_count(aggregate->profile); id++) {
        enum time_kind kind = time_kind_of_frame(profile_frame(aggregate->profile, id));
        json_auto_t *event = json_pack("{s:s, s:s}", "name", aggregate->labels[id], "cat",
                                       kind == TIME_KINDS ? "marker" : time_kind_name(kind));
        char *members = json_dumps(event, JSON_COMPACT | JSON_EMBED);

        g_ptr_array_add(heads, g_strconcat(",\n{", members, ",\"ph\":\"", NULL));
        free(members);
    }
    return heads;
}

/* One for each run, and one for the end. */
static struct joint *find_joints(const struct trace *trace, const struct track *track)
{
    struct joint *joints = g_new0(struct joint, track->count + 1);

    for (size_t i = 0; i < track->count; i++) {
        const struct sample *run = &track->runs[i];
        struct stack stack = profile_stack(trace->profile, run->stack);

        if (i + PREFETCH_DISTANCE < track->count)
            profile_prefetch_stack(trace->profile, run[PREFETCH_DISTANCE].stack);
        joints[i].depth = stack.depth;
        if (i && run->time == timeline_end(&run[-1], run[-1].count, trace->step))
            joints[i].shared = stack_shared_depth(profile_stack(trace->profile, run[-1].stack), stack);
    }
    return joints;
}

/* Counts the track's slices by length, and marks those that are long enough to show. */
static void measure_slices(struct trace *trace, const struct track *track, struct joint *joints)
{
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct open_slice));
    uint64_t samples = 0;

    for (size_t i = 0; i <= track->count; i++) {
        for (uint32_t depth = joints[i].shared; depth < open->len; depth++) {
            const struct open_slice *slice = &g_array_index(open, struct open_slice, depth);
            unsigned scale = g_bit_storage(samples - slice->samples_before) - 1;

            trace->slices[scale]++;
            if (scale >= trace->scale)
                joints[slice->first_run].shown = MAX(joints[slice->first_run].shown, depth + 1);
        }
        if (i == track->count)
            break;
        g_array_set_size(open, joints[i].depth);
        for (uint32_t depth = joints[i].shared; depth < open->len; depth++)
            g_array_index(open, struct open_slice, depth) = (struct open_slice){i, samples};
        joints[i].shown = 0;
        samples += track->runs[i].count;
    }
}

static void choose_scale(struct trace *trace)
{
    uint64_t slices = 0;

    for (trace->scale = SCALES; trace->scale > 0; trace->scale--) {
        slices += trace->slices[trace->scale - 1];
        if (slices > MAX_SLICES)
            break;
    }
}

/* The format lets an end go without a name, but speedscope does not. */
static void put_event(struct trace *trace, char phase, frame_id frame, int64_t time)
{
    char *end = json_format_number(trace->time_at, time / NS_PER_US);

    *end++ = '}';
    fputs_unlocked(trace->heads->pdata[frame], trace->out);
    putc_unlocked(phase, trace->out);
    fwrite_unlocked(trace->tail, 1, end - trace->tail, trace->out);
}

static void put_thread(struct trace *trace, const struct track *track, int tid)
{
    g_autofree char *name = timeline_track_name(track);
    g_autofree char *noted =
        g_strdup_printf("%s, without slices under %.0f samples", name, ldexp(1, trace->scale));
    int pid = track->thread.pid ?: 1; /* 0 is the kernel's idle task */

    json_put(trace->out, json_pack("{s:s, s:s, s:i, s:i, s:{s:s}}", "ph", "M", "name", "thread_name", "pid",
                                   pid, "tid", tid, "args", "name", trace->scale ? noted : name));
    trace->time_at = trace->tail + g_snprintf(trace->tail, sizeof trace->tail,
                                              "\",\"pid\":%d,\"tid\":%d,\"ts\":", pid, tid);
}

static void put_slices(struct trace *trace, const struct track *track, const struct joint *joints)
{
    uint32_t depth = 0;

    for (size_t i = 0; i < track->count; i++) {
        const struct sample *run = &track->runs[i];

        for (; depth < joints[i].shown; depth++)
            put_event(trace, 'B', profile_stack(trace->profile, run->stack).frames[depth], run->time);
        for (; depth > joints[i + 1].shared; depth--)
            put_event(trace, 'E', profile_stack(trace->profile, run->stack).frames[depth - 1],
                      timeline_end(run, run->count, trace->step));
    }
}

void chrometrace_write(const struct document *document, FILE *out)
{
    g_autoptr(Aggregate) aggregate = aggregate_unsorted(document->profile, document->selection);
    g_autoptr(GArray) tracks = timeline_tracks(aggregate->profile);
    g_autoptr(GPtrArray) heads = format_heads(aggregate);
    g_autoptr(GPtrArray) joints = g_ptr_array_new_with_free_func(g_free);
    struct trace trace = {
        .out = out, .profile = aggregate->profile, .step = timeline_step(aggregate->profile), .heads = heads};

    for (guint i = 0; i < tracks->len; i++) {
        g_ptr_array_add(joints, find_joints(&trace, &g_array_index(tracks, struct track, i)));
        measure_slices(&trace, &g_array_index(tracks, struct track, i), joints->pdata[i]);
    }
    choose_scale(&trace);
    fputs("{\"traceEvents\":[", out);
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *track = &g_array_index(tracks, struct track, i);

        if (trace.scale)
            measure_slices(&trace, track, joints->pdata[i]);
        fputs(i ? ",\n" : "\n", out);
        put_thread(&trace, track, track->thread.tid ?: (int)i + 1);
        put_slices(&trace, track, joints->pdata[i]);
    }
    fputs("\n]}\n", out);
}
