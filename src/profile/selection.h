/* Which samples count, and how they are grouped. */
#pragma once

#include "profile/profile.h"

struct selection {
    gboolean idle;        /* sleeping threads too */
    gboolean gil;         /* only the holder of the GIL */
    gboolean by_thread;   /* root each stack at its process and thread */
    gboolean by_function; /* not by line */
};

bool selection_takes_state(const struct selection *selection, uint8_t state);
bool selection_takes_any(const struct selection *selection, const struct profile *profile);

/* A new profile of the samples that count, with the same facts and thread ids. By function, each frame's
 * line is its function's first. By thread, each stack starts with two markers: its process and thread.
 * An empty stack becomes [no frames]. */
struct profile *selection_apply(const struct selection *selection, const struct profile *profile);
