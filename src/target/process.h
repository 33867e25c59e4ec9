/* A live process, held by its /proc directory so that a reused PID is never taken for it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process {
    int pid;
    int inner_pid; /* as it knows itself: in a PID namespace, not `pid` */
    int directory; /* /proc/PID */
    clockid_t cpu_clock;
};

/* Fails, with the reason and the remedy, unless we may read the process's memory. */
struct process *process_open(int pid, GError **error);
void process_close(struct process *process);
typedef struct process Process;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_close)

bool process_has_ended(const struct process *process);

/* The text of a file under /proc/PID, or NULL. */
char *process_read_file(const struct process *process, const char *name);

/* The last number on a line of a thread's `status` file, such as "TracerPid" or "NSpid"; -1 if absent. */
long process_status_number(const struct process *process, int tid, const char *key);

/* The ids of its threads, as ints. */
GArray *process_list_threads(const struct process *process);

/* The program's short name, safe to print. */
char *process_name(const struct process *process);
