/* How one thread is read, by the rules of sampling in docs/architecture.md. For the observer's use. */
#pragma once

#include "observer.h"

/* Whether its stack or state may have changed since it was last read. */
bool read_thread_is_due(struct observer *observer, struct observed_thread *thread);

/* Updates the thread's stack and state, and adds it to `changed`. */
void read_thread(struct observer *observer, struct observed_thread *thread);

/* Starts to unwind native stacks if they are now needed. True if it has just started. */
bool read_thread_begin_unwinding(struct observer *observer);
