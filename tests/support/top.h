/* Made-up runs for the live view's model, fed as the sampler feeds it. */
#pragma once

#include "support/run.h"
#include "top/display.h"

enum {
    TICKS = 100, /* in a second */
    ASLEEP = 0,
    BUSY = STATE_RUNNING | STATE_HOLDS_GIL,
};

struct stage {
    struct profile *profile;
    struct batch_cursor cursor;
    struct history *history;
    struct display *display;
    struct canvas canvas;
};

/* 80 by 24. It lasts until the test ends. */
struct stage *stage_new(struct history_options options);
#define stage_with_limits() stage_new((struct history_options){HISTORY_LIMITS})

/* `stack` is labels as in folded stacks. A function starts at its line rounded down to tens, and the file of
 * "f (lib/x.py:1)" is /lib/x.py. The thread is of process `tid` / 100. */
void stage_sample(struct stage *stage, int tid, const char *stack, uint8_t state, uint32_t count);

/* Hands over the samples so far as one second. */
void stage_second(struct stage *stage);

/* The same, and goes on with a fresh profile. */
void stage_second_and_retire(struct stage *stage);

/* Presses each character of `keys`, or one key, and returns the screen. */
const char *stage_type(struct stage *stage, const char *keys);
const char *stage_press(struct stage *stage, int key);

/* Of the row or the box under the cursor, without the spaces at its ends. */
const char *stage_cursor_text(const struct stage *stage);

/* As lines without trailing spaces. */
char *canvas_text(const struct canvas *canvas);
