/* The view on the terminal, with all that it asks of the world. */
#pragma once

#include "formats/sources.h"
#include "top/history.h"
#include "top_feed.h"
#include "top_relay.h"

struct live_options {
    struct history *history;
    struct selection selection;
    const char *title;
    struct sources *sources;         /* or NULL */
    const struct profile *recording; /* for a file; then all below is 0 */
    int pid;
    const struct target_options *target;
    struct relay *relay; /* for a command */
    bool user_has_quit;  /* set by the run */
};

/* Runs until the user quits, or a signal or --duration ends it. The terminal is open. A feed_consumer, whose
 * feed is NULL for a file. */
void live_run(struct feed *feed, void *options);
