/* Threads that load symbols while the sampler goes on. */
#pragma once

#include <glib.h>

/* Its threads block every signal: the sampler waits for those itself. */
GThreadPool *background_pool(GFunc work, void *data, int threads);

/* Call at the start of each piece of work. */
void background_give_way(void);
