#include "profile/timeline.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

int64_t timeline_step(const struct profile *profile)
{
    return facts_sample_time(profile_read_facts(profile)) ?: NS_PER_MS;
}

int64_t timeline_end(const struct sample *run, uint32_t count, int64_t step)
{
    return count <= (INT64_MAX - run->time) / step ? run->time + count * step : INT64_MAX;
}

uint32_t timeline_count_before(const struct sample *run, int64_t time, int64_t step)
{
    return time <= run->time ? 0 : MIN((time - run->time - 1) / step + 1, run->count);
}

/* A thread that was renamed has several ids. One that has no number has only its name. */
static uint64_t *identify_threads(const struct profile *profile)
{
    uint64_t *keys = g_new0(uint64_t, profile_thread_count(profile) + 1);

    for (thread_id id = 0; id < profile_thread_count(profile); id++) {
        const struct profile_thread *thread = profile_thread(profile, id);

        keys[id] = (uint64_t)thread->pid << 32 | (thread->tid ? (uint32_t)thread->tid : 1U << 31 | id);
    }
    return keys;
}

static int compare_runs(const void *left, const void *right, void *context)
{
    const struct sample *a = left, *b = right;
    const uint64_t *keys = context;

    if (keys[a->thread] != keys[b->thread])
        return keys[a->thread] < keys[b->thread] ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

GArray *timeline_tracks(struct profile *profile)
{
    GArray *tracks = g_array_new(FALSE, TRUE, sizeof(struct track));
    g_autofree uint64_t *keys = identify_threads(profile);
    int64_t step = timeline_step(profile);
    struct track *track = NULL;
    size_t count;
    struct sample *runs = profile_edit_samples(profile, &count);

    if (count)
        qsort_r(runs, count, sizeof *runs, compare_runs, keys);
    for (size_t i = 0; i < count; i++) {
        const struct profile_thread *thread = profile_thread(profile, runs[i].thread);

        if (!track || keys[runs[i].thread] != keys[runs[i - 1].thread]) {
            g_array_append_vals(tracks, &(struct track){*thread, &runs[i], 0}, 1);
            track = &g_array_index(tracks, struct track, tracks->len - 1);
        } else {
            int64_t end = timeline_end(&runs[i - 1], runs[i - 1].count, step);

            runs[i].time = runs[i].time - end < step ? end : runs[i].time;
        }
        if (*thread->name)
            track->thread.name = thread->name;
        track->count++;
    }
    return tracks;
}

char *timeline_track_name(const struct track *track)
{
    GString *name = g_string_new(NULL);

    text_append_printable(name, *track->thread.name ? track->thread.name : "Thread");
    if (track->thread.tid)
        g_string_append_printf(name, " (%d)", track->thread.tid);
    return g_string_free(name, FALSE);
}
