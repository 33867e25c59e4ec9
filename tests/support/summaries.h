/* Summaries of made-up programs, with seeded noise. */
#pragma once

#include "compare/summary.h"
#include "support/run.h"

/* What is 0 is as usual: five runs, at the usual speed, with the noise of sampling only. */
struct simulation {
    int runs;
    double slowness;
    double dispersion; /* of each stack between runs; the runs as a whole vary twice as much */
    int queueing;      /* the wait for a CPU, in times the length of the run */
};

/* The program is folded stacks with their mean milliseconds. A line that starts with ~ is time asleep. */
struct summary *simulate(GRand *chance, const char *program, struct simulation how);

/* The same as a snapshot in the scratch directory. The name is the seed. Returns the path. */
const char *simulated_file(const char *name, const char *program, struct simulation how);
#define snapshot_of(name, program) simulated_file(name, program, (struct simulation){0})

/* About 2,700 ms in 60 functions under main, to which a test adds those that it is about. */
const char *background(void);
