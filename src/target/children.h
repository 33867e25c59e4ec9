/* The children of a process, as the kernel lists them for each of its threads. */
#pragma once

#include "target/tasks.h"

/* Appends the ids of the children of those threads that have run since `time`, and of the first thread,
 * which inherits the children of threads that end: if anything has happened, or to `audit`. */
void children_since(struct tasks *tasks, int64_t time, bool audit, GArray *pids);

/* Appends the ids of the children of a process that we need no right to read. False if it has ended. */
bool children_of(int pid, GArray *children);

/* Adds their descendants to an array of ids, each after its parent, and removes those that have ended. */
void children_complete_tree(GArray *pids);

/* For one that we may not read: whether it is called python, or is called the same as `python_parent`. */
bool child_may_be_python(int python_parent, int child);

/* Fails while it runs in its parent's memory, as a child of vfork() does until its exec. */
bool child_check_own_memory(const struct process *child, GError **error);
