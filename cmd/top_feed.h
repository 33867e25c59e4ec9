/* Samples on the calling thread, and hands batches to another, so that showing never delays sampling. */
#pragma once

#include "session.h"
#include "top/batch.h"

struct delivery {
    struct batch *batch;
    bool is_poked; /* by SIGUSR1 */
    bool is_last, target_has_ended;
};

struct feed_options {
    int64_t slice;
    bool starts_eagerly; /* with short batches */
    bool native;
    void (*wake)(void); /* after each delivery; or NULL */
};

struct feed;

/* Starts `consume` on a thread, samples to the end, and waits for that thread. */
typedef void feed_consumer(struct feed *feed, void *data);
void feed_run(struct session *session, const struct feed_options *options, feed_consumer *consume,
              void *data);

/* The rest is for the consumer. It frees each batch before it takes the next. Sampling ends when it returns.
 */
bool feed_take(struct feed *feed, bool waits, struct delivery *delivery);
void feed_set_native(struct feed *feed, bool native);
