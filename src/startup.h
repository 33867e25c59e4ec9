/* Attaching to a target whose interpreter may still be on its way, and saying why there is none. */
#pragma once

#include "base/clock.h"
#include "target/process.h"

#define STARTUP_TIME (2 * NS_PER_S)

/* Repeats `attempt` while the process is young, and what it fails with may yet change. */
bool startup_await(const struct process *process, bool with_descendants,
                   bool (*attempt)(void *data, GError **error), void *data, GError **error);

/* Of the reasons why several processes were not read, keeps a copy of the first that says most. */
void startup_keep_most_telling(GError **kept, const GError *cause);
