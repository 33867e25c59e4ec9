/* The Python processes that we may attach to. */
#pragma once

#include "base/error.h"

/* Lets the user choose one. `pid` stays 0 if they quit. */
bool picker_choose(int *pid, GError **error);

/* To standard output. */
void picker_list(void);

/* A process's command line, safe to print. */
char *picker_describe(int pid);
