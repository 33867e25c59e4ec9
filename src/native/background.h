/* Threads that load symbols while the sampler goes on. */
#pragma once

#include <glib.h>

/* Its threads block every signal: the sampler waits for those itself. `work` should begin with
 * scheduling_give_way(). */
GThreadPool *background_pool(GFunc work, void *data, int threads);
