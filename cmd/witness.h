/* Tells a signal that was sent to our whole process group from one that was sent to us alone. The kernel does
 * not say, so an idle process in the group blocks all signals, and keeps what it is sent. */
#pragma once

#include <stdbool.h>

struct witness {
    int pid;   /* 0 if there is none */
    int input; /* it ends when this is closed, so also if we are killed */
};

struct witness witness_start(void);
void witness_end(struct witness *witness);

/* Whether it got that signal too. It then forgets all. */
bool witness_got(struct witness *witness, int signal);
