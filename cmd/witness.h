/* Tells a signal that was sent to our whole process group from one that was sent to us alone. The kernel does
 * not say, so an idle process in the group blocks all signals, and keeps what it is sent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct witness {
    int pid;       /* 0 if there is none */
    int input;     /* it ends when this is closed, so also if we are killed */
    uint64_t seen; /* by those before it, and not yet asked for */
};

struct witness witness_start(void);
void witness_end(struct witness *witness);

/* Whether it got that signal too. Each is told once. */
bool witness_got(struct witness *witness, int signal);
