/* The terminal, through ncurses: shows a canvas, reads keys, and is put back as it was on every way out.
 * There is one at a time, and one thread uses it, except where noted. */
#pragma once

#include "base/error.h"
#include "top/list.h"

/* What terminal_wait() returns, other than a key. */
enum terminal_event {
    TERMINAL_WOKEN = -1, /* or resized, continued or timed out: draw again */
    TERMINAL_QUIT = -2,  /* by a signal or a hang-up */
};

/* Whether standard output is a terminal that can show a view, and we are in its foreground. */
bool terminal_is_usable(void);

/* Call after session_start(), if at all. */
bool terminal_open(GError **error);
void terminal_close(void);

/* Has the terminal's size. */
struct canvas *terminal_canvas(void);
void terminal_show(void);

/* Shows the canvas first, unless more keys are waiting. `timeout` is in milliseconds, or -1. */
int terminal_wait(int timeout);

/* Ends a wait. For any thread. */
void terminal_wake(void);

/* Gives the terminal back, stops the process, and takes it again. A session_stopper, for any thread. */
void terminal_stop(void *unused);

/* Once a session no longer waits for them, makes SIGINT, SIGTERM, SIGHUP and SIGTSTP the caller's. */
void terminal_take_signals(void);
