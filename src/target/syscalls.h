/* The system call that a thread sleeps in, in words. */
#pragma once

#include "target/sockets.h"
#include "target/tasks.h"

/* Whose calls they are. */
struct syscalls {
    const struct process *process;
    struct sockets *sockets;
};

/* "read", or "system call 321". */
char *syscall_name(long number);

/* The file, socket or process that the call is about, printable; NULL if there is none to name. */
char *syscall_subject(const struct syscalls *syscalls, const struct activity *activity);
