/* Stands in for the terminal to a command while the view has it. What the command writes is kept in a
 * nameless file, and printed when the view ends. */
#pragma once

#include "base/error.h"

struct relay;

/* It starts by keeping the output, and leaving the input alone. */
struct relay *relay_new(GError **error);

/* What the command is to have in place of the terminal. */
int relay_terminal(const struct relay *relay);

/* The end of the output. Free it. */
char *relay_tail(struct relay *relay);

/* False if the command has left too much input unread. */
bool relay_send_line(struct relay *relay, const char *line);

/* Prints what was kept, and from now on passes output and input straight through. */
void relay_release(struct relay *relay);

/* Once the command has ended. Prints the last of its output. That of processes which
 * outlive it is passed on for as long as they run. */
void relay_free(struct relay *relay);
typedef struct relay Relay;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_free)
