/* What each style of the canvas looks like on a terminal with 256 colours, with 8, and with none. */
#pragma once

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "top/canvas.h"

/* After newterm(). Whether there is colour. */
bool styles_start(void);

void styles_apply(cchar_t *character, const struct cell *cell);
