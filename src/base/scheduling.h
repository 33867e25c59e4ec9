/* What our threads ask of the kernel's scheduler. A refusal costs only punctuality, and is ignored. */
#pragma once

#include <glib.h>

/* On a CPU that it shares with the target, a sampler that waits for its turn misses short bursts of work.
 * From Linux 6.12 a thread that asks for short slices preempts others on waking; it gets no more time. */
void scheduling_wake_on_time(void);

/* A batch thread with long turns keeps its share of a CPU, but gives way whenever the sampler wakes. */
void scheduling_give_way(void);

/* g_thread_try_new() for a thread that the caller goes on to wait for. It starts on the caller's CPU: else
 * the kernel may queue it behind a busy target, for milliseconds. */
GThread *scheduling_start_here(const char *name, GThreadFunc work, void *data, GError **error);
