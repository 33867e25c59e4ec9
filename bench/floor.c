/* The least that a sample by ptrace can cost: stop one thread, copy 6 kB, resume it, decode nothing.
 * Usage: floor PID RATE SECONDS. Prints the number of samples. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "target/arch.h"

static bool sample(int pid)
{
    static char copy[6000];
    struct registers registers = {0};

    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    waitpid(pid, NULL, __WALL);
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers});

    /* Two ranges, as for a thread state and its frames. */
    char *stack = (char *)arch_sp(&registers);
    struct iovec local = {copy, sizeof copy};
    struct iovec remote[] = {{stack - 8192, 256}, {stack - (sizeof copy - 256), sizeof copy - 256}};
    bool copied = process_vm_readv(pid, &local, 1, remote, 2, 0) == sizeof copy;
    ptrace(PTRACE_CONT, pid, 0, 0);
    return copied;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: floor PID RATE SECONDS\n", stderr);
        return 2;
    }

    int pid = (int)strtol(argv[1], NULL, 10);
    int64_t period = NS_PER_S / strtol(argv[2], NULL, 10);
    int64_t end = clock_now() + strtol(argv[3], NULL, 10) * NS_PER_S;
    long samples = 0;

    prctl(PR_SET_TIMERSLACK, 1);
    if (ptrace(PTRACE_SEIZE, pid, 0, 0) != 0) {
        perror("floor: ptrace");
        return 2;
    }
    for (int64_t due = clock_now(); clock_now() < end; due += period) {
        struct timespec time = clock_timespec(due);

        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        samples += sample(pid);
    }
    printf("%ld\n", samples);
    return 0;
}
