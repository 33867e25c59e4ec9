/* The variables of frames, and the exceptions that threads handle, as text that was true at one moment. */
#pragma once

#include "observer.h"

#define VALUE_CHANGING "<changing>"

struct local {
    char *name, *type, *value; /* printable; the type may be NULL */
    bool is_argument;
};

struct locals;

struct locals *locals_new(const struct runtime *runtime, bool mask);
void locals_free(struct locals *locals);

/* For an observer's `while_held`: reads what it can in a fraction of a millisecond. */
void locals_read_held(void *locals, struct observer *observer, struct observed_thread *thread);

/* Forgets what that has read. */
void locals_forget(struct locals *locals);

/* Of struct local. Unless they were read while the thread was held, reads them now, twice. NULL if the frame
 * has moved on. */
const GArray *locals_of(struct locals *locals, const struct raw_frame *frame);

/* After a look, reads all of a thread's frames. Returns the exception that it handles, or NULL. */
char *locals_read_thread(struct locals *locals, const struct observed_thread *thread);
