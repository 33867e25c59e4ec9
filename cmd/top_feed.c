#include "top_feed.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_BATCH (100 * NS_PER_MS)
#define SHORTEST_BATCH (20 * NS_PER_MS)

enum {
    MAX_PROFILE_BYTES = 4 << 20, /* then a fresh profile takes over */
    MAX_WAITING_BYTES = 64 << 20,
};

struct feed {
    struct session *session;
    struct feed_options options;
    feed_consumer *consume;
    void *data;
    GAsyncQueue *deliveries;
    atomic_bool is_unwanted, wants_native;
    atomic_size_t waiting_bytes;
};

static size_t size_of(const struct batch *batch)
{
    return 2 * sizeof *batch + batch->samples->len * sizeof(struct sample) +
           (batch->retired ? MAX_PROFILE_BYTES : 0);
}

bool feed_take(struct feed *feed, bool waits, struct delivery *delivery)
{
    g_autofree struct delivery *next = (waits ? g_async_queue_pop : g_async_queue_try_pop)(feed->deliveries);

    if (next) {
        *delivery = *next;
        feed->waiting_bytes -= size_of(next->batch);
    }
    return next;
}

void feed_set_native(struct feed *feed, bool native)
{
    feed->wants_native = native;
    kill(getpid(), SIGUSR1);
}

static void *consume_and_end(void *data)
{
    struct feed *feed = data;

    feed->consume(feed, feed->data);
    feed->is_unwanted = true;
    kill(getpid(), SIGUSR1);
    return NULL;
}

static void deliver(struct feed *feed, const struct delivery *delivery)
{
    feed->waiting_bytes += size_of(delivery->batch);
    g_async_queue_push(feed->deliveries, g_memdup2(delivery, sizeof *delivery));
    if (feed->options.wake)
        feed->options.wake();
}

static void sample(struct feed *feed)
{
    struct profile *profile = profile_new();
    struct batch_cursor cursor = {0};
    int64_t cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID), slice_end = feed->options.slice;
    bool is_new = true; /* the consumer has seen nothing of the profile */

    for (struct delivery delivery = {0}; !delivery.is_last;) {
        int64_t elapsed = cursor.span.duration;
        int64_t longest = feed->options.starts_eagerly ? CLAMP(2 * elapsed, FIRST_BATCH, NS_PER_S) : NS_PER_S;
        enum session_event event = session_sample(feed->session, profile, MIN(longest, slice_end - elapsed));

        delivery = (struct delivery){
            .batch = batch_new(profile, &cursor, clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before),
            .is_poked = event == SESSION_POKED,
            .is_last = event == SESSION_ENDED || feed->is_unwanted,
            .target_has_ended = session_target_has_ended(feed->session),
        };
        profile_clear_samples(profile);
        delivery.batch->ends_slice = cursor.span.duration + SHORTEST_BATCH >= slice_end;
        if (delivery.batch->ends_slice)
            slice_end =
                ((cursor.span.duration + SHORTEST_BATCH) / feed->options.slice + 1) * feed->options.slice;
        if (feed->options.native != feed->wants_native)
            session_set_native(feed->session, feed->options.native = !feed->options.native);

        /* Behind a terminal or a pipe that has been stuck for hours, batches are dropped whole. */
        bool is_stuck = feed->waiting_bytes > MAX_WAITING_BYTES,
             is_dropped = is_stuck && is_new && !delivery.is_last;
        is_new = is_stuck || delivery.is_last || profile_size(profile) > MAX_PROFILE_BYTES;
        if (is_new) {
            delivery.batch->retired = profile;
            profile = profile_new();
            cursor = (struct batch_cursor){.span = cursor.span};
        }
        if (is_dropped)
            batch_free(delivery.batch);
        else
            deliver(feed, &delivery);
    }
    profile_free(profile);
}

void feed_run(struct session *session, const struct feed_options *options, feed_consumer *consume, void *data)
{
    struct feed feed = {
        session, *options, consume, data, .deliveries = g_async_queue_new(), .wants_native = options->native};
    GThread *consumer = g_thread_new("view", consume_and_end, &feed);

    sample(&feed);
    g_thread_join(consumer);
    for (struct delivery rest; feed_take(&feed, false, &rest);)
        batch_free(rest.batch);
    g_async_queue_unref(feed.deliveries);
}
