/* Faults are rare by nature, so a test repeats each: a few times, or as PYFRAMETOP_REPEATS says. */
#pragma once

#include <jansson.h> /* before format() is defined */

#include "support/profiles.h"

/* Follow it with the body, in which `round` counts from 0. A round that hangs fails the test. */
// NOLINTBEGIN(bugprone-macro-parentheses): it is declared
#define REPEAT(round, usually) for (int round = 0; begin_round(round, usually); (round)++)
// NOLINTEND(bugprone-macro-parentheses)
bool begin_round(int round, int usually);

#define AWAIT(condition)                                                                                     \
    for (gint64 give_up = g_get_monotonic_time() + 30 * G_USEC_PER_SEC; !(condition); g_usleep(1000))        \
    cr_assert(g_get_monotonic_time() < give_up, "waited in vain for %s", #condition)

/* Sleeps for a random time, up to this. */
void dawdle(int milliseconds);

/* A line of a thread's status file; "" if it has gone. */
const char *status_of(int tid, const char *key);
char state_of(int tid);
bool is_traced(int tid);

/* tests/targets/survivor.py */
struct survivor {
    struct child *process;
    long signals;           /* sent so far */
    struct child *profiler; /* of survivor_sample() */
};

struct survivor survivor_start(void);
const char *survivor_ask(const struct survivor *survivor, const char *command);

/* Sends one to the process and one to each of its threads. */
void survivor_signal(struct survivor *survivor);

/* Every thread goes on, and each signal has come once. */
void expect_unharmed(const struct survivor *survivor);

/* Has a profiler at work on it. One serves for ten rounds, and every other one is --native. */
void survivor_sample(struct survivor *survivor, int round, bool always_native);

/* `record` at 5 kHz into a new recording(). */
struct child *start_recording(int pid, bool native);
const char *recording(void);
void await_samples(void);

/* In a recording, which may be unfinished: the samples of all threads in which this function is. */
long samples_in(const char *path, const char *function);

/* Waits until the recording() has gained so many samples in which this function is. */
void await_gain(const char *function, long samples);
#define await_more(function) await_gain(function, 1)

/* Ends a profiler as Ctrl-C does, and expects a whole recording() in which this function is. */
void finish_recording(struct child *profiler, const char *function);

/* Stops a profiler as Ctrl-Z does. */
void suspend(const struct child *profiler);
