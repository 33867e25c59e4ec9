/* Stands in for the terminal to a command while the view has it. What the command writes is kept in a
 * nameless file, and printed when the view ends. */
#pragma once

#include "base/error.h"

struct relay;

/* It starts by passing output and input straight through. */
struct relay *relay_new(GError **error);

/* What the command is to have in place of the terminal. */
int relay_terminal(const struct relay *relay);

/* Keeps the output from now on, and leaves the input alone. */
void relay_hold(struct relay *relay);

/* The end of the output. Free it. */
char *relay_tail(struct relay *relay);

/* False if the command has left too much input unread. */
bool relay_send_line(struct relay *relay, const char *line);

/* Prints what was kept, and passes straight through again. */
void relay_release(struct relay *relay);

/* Once it is released and the command has ended. Prints the last of its output. */
void relay_free(struct relay *relay);
typedef struct relay Relay;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_free)
