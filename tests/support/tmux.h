/* A shell in a real terminal, on a tmux server of the test's own that ends with the test. */
#pragma once

#include "support/run.h"

/* The shell is in the scratch directory, with the program under test as $P and the source tree as $ROOT. */
void tmux_start(int width, int height);

const char *tmux_with(const char *const *arguments);
#define tmux(...) tmux_with(WORDS(__VA_ARGS__))
#define press(...) tmux("send-keys", __VA_ARGS__)

/* Types it, and Enter. */
void type_line(const char *line);

/* Waits until the screen matches a regular expression, or no longer does, and returns it. ^ and $ are those
 * of a line. */
const char *await_screen(const char *pattern);
const char *await_screen_without(const char *pattern);

bool matches(const char *text, const char *pattern);
