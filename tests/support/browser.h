/* A page in headless Chromium. */
#pragma once

#include "formats/formats.h"
#include "support/run.h"

/* Without a browser the test is skipped, or in CI fails. */
void browser_require(void);

struct child *browser_open(const char *path);

/* Writes the document in the format that `name` implies, and opens that. */
struct child *browser_show(const struct document *document, const char *name);

/* Does one thing, and returns the answer:
 *   text SELECTOR           the text of each match, joined by " | "
 *   count SELECTOR          how many matches are visible
 *   value EXPRESSION        of JavaScript
 *   click SELECTOR
 *   point SELECTOR X Y      clicks at the share X of its width, Y pixels from its top
 *   pixel SELECTOR X Y      the colour of a canvas there
 *   drag SELECTOR X1 X2
 *   press KEY...
 *   search TEXT
 *   resize WIDTH */
const char *browser_do(struct child *page, const char *command);

#define expect_answer(page, command, expected)                                                               \
    do {                                                                                                     \
        const char *answer_ = browser_do(page, command), *expected_ = expected;                              \
        cr_expect_str_eq(answer_, expected_, "%s: '%.999s', not '%.999s'", command, answer_, expected_);     \
    } while (0)

/* The number in the first "1,234 samples" of an answer; -1 if there is none. */
long browser_samples(struct child *page, const char *command);

/* Fails the test if the page made a request, logged anything or threw. */
void browser_close(struct child *page);

/* A stack of "name:line" or "name:line:kind" joined by ';', where kind is n, j or i, or of markers. Each name
 * is in a file of its own, "name.py", and starts on line 1. */
stack_id stack_from_text(struct profile *profile, const char *text);
