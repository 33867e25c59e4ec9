/* A live process, held by its /proc directory so that a reused PID is never taken for it; or a core file. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process {
    int pid;
    int inner_pid; /* as it knows itself: in a PID namespace, not `pid` */
    int directory; /* /proc/PID */
    clockid_t cpu_clock;
    bool in_pid_namespace; /* other than ours */
    struct core *core;     /* if not NULL, there is no directory, and `pid` may be another's by now */
    int stand_in;          /* atomic: the thread that memory is read through since the main one ended, or 0 */
    struct maps *last_maps; /* or NULL */
};

/* Fails, with the reason and the remedy, unless we may read the process's memory. */
struct process *process_open(int pid, GError **error);
struct core_source;
struct process *process_open_core(const struct core_source *source, GError **error);
void process_close(struct process *process);
typedef struct process Process;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_close)

bool process_has_ended(const struct process *process);
bool process_id_is_reused(const struct process *process);

/* As of the last read of its memory: its main thread has ended, and others run on. */
static inline bool process_main_has_ended(const struct process *process)
{
    return g_atomic_int_get(&process->stand_in);
}

static inline int process_live_thread(const struct process *process)
{
    return g_atomic_int_get(&process->stand_in) ?: process->pid;
}

/* The text of a file under /proc/PID, or NULL. The second is for what its threads share: see base/procfs.h.
 */
char *process_read_file(const struct process *process, const char *name);
char *process_read_shared(const struct process *process, const char *name);

/* A line of a thread's `status` file, such as "State" or "NSpid", or NULL; the last number on it, or -1. */
char *process_status_value(const struct process *process, int tid, const char *key);
long process_status_number(const struct process *process, int tid, const char *key);

/* An entry of the auxiliary vector of the program that it runs now, such as AT_ENTRY; 0 if absent. */
uint64_t process_auxiliary_value(const struct process *process, uint64_t type);

/* The kernel gives every program random bytes: they tell an exec or a reused PID, whatever the addresses.
 * A fork has its parent's. */
struct birthmark {
    uint64_t address, value;
};
struct birthmark process_birthmark(const struct process *process);

/* Its working directory, from its own root; "/" if that cannot be told. */
char *process_directory(const struct process *process);

/* For opening the files that it names: see base/confined.h. */
struct confined *process_files(const struct process *process, GError **error);

/* How long ago it started; of a core, how long ago that was written. */
int64_t process_age(const struct process *process);

/* The ids of its threads, as ints; without a main thread that has ended. */
GArray *process_list_threads(const struct process *process);

/* The program's short name, safe to print. */
char *process_name(const struct process *process);
