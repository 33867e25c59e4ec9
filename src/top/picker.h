/* The list of processes to choose from. */
#pragma once

#include <stdio.h>

#include "top/list.h"

/* Its strings are safe to print. */
struct candidate {
    uint64_t pid;
    int parent, threads;
    int64_t cpu_time;
    double cpu_share;
    char *user, *python, *command;
    bool is_child; /* of another in the list */
};

struct picker {
    GArray *candidates;
    unsigned forbidden; /* Python processes that we may not attach to */
    struct list list;
    int chosen; /* the PID under the cursor, as last drawn; or 0 */
};

GArray *picker_new_candidates(void);

/* Takes them, and puts each after its parent. */
void picker_set_candidates(struct picker *picker, GArray *candidates);

void picker_draw(struct picker *picker, struct canvas *canvas);
void picker_print(const struct picker *picker, FILE *out);
