/* The lines of one stack in a dump. */
#pragma once

#include "dump_gather.h"

struct stack_text;

struct stack_text *stack_text_new(const struct dump *dump);
void stack_text_free(struct stack_text *text);

/* `named` is outermost first, and is printed innermost first. `thread` is NULL if none runs it. */
void stack_text_append(struct stack_text *text, GString *out, const GArray *named,
                       const struct observed_thread *thread);
