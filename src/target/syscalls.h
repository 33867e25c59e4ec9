/* The system call that a thread sleeps in, in words. */
#pragma once

#include "target/tasks.h"

struct syscalls;

struct syscalls *syscalls_new(const struct process *process);
void syscalls_free(struct syscalls *syscalls);

/* "read", or "system call 321". */
char *syscall_name(long number);

/* The file, socket or process that the call is about, printable; NULL if there is none to name. */
char *syscall_subject(struct syscalls *syscalls, const struct activity *activity);
