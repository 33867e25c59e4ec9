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
