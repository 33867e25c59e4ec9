/* One run of sampling, as `top` and `record` share it: the target, signals, progress and the closing line. */
#pragma once

#include "options.h"

enum session_event {
    SESSION_INTERVAL, /* the interval has passed */
    SESSION_POKED,    /* SIGUSR1 came */
    SESSION_ENDED,    /* by --duration, --hang-timeout, SIGINT, SIGTERM, SIGHUP or the end of the target */
};

struct session;

/* Starts the command or attaches to the process. On failure `status` is the one to exit with.
 * Borrows `target`. */
struct session *session_start(const struct target_options *target, int *status, GError **error);

/* Samples for about `interval`. On return `profile` has the samples taken meanwhile, of every thread in
 * every state, and the facts of the whole run so far. Pass another profile than last time to let the old
 * one go: no sample is lost, and times and facts still count from the start of the run. */
enum session_event session_sample(struct session *session, struct profile *profile, int64_t interval);

/* Switches native frames on or off. Not with --nonblocking. */
void session_set_native(struct session *session, bool native);

/* On SIGTSTP the session calls `stop`, unless it is NULL, in place of session_suspend(). That stops our
 * process until it is continued, so it must not be called while another thread samples. */
typedef void session_stopper(void *data);
void session_on_stop(struct session *session, session_stopper *stop, void *data);
void session_suspend(void);

/* After SESSION_ENDED: whether that is why. */
bool session_target_has_ended(const struct session *session);

/* Whether a signal ended the sampling. */
bool session_was_interrupted(const struct session *session);

/* Rewrites a line of counts on standard error, if that is a terminal. */
void session_show_progress(struct session *session);

int session_pid(const struct session *session);

/* Call once the outputs are written, or have failed. Prints the closing line, waits for a launched command
 * or ends a hung one,
 * frees the session and sets `status`. Fails if the command was a Python that we cannot read. */
bool session_finish(struct session *session, int *status, GError **error);
