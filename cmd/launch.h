/* A command that we start. It keeps our standard streams, gets our signals and gives us its exit status. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"

/* Returns its PID, or 0 with `status` as a shell would set it. `mask` is the signal mask that it is to have.
 * Unless `terminal` is 0, it takes the place of those standard streams that are terminals. */
int launch_start(char **command, const sigset_t *mask, int terminal, int *status, GError **error);

/* Passes a signal on, unless it has reached the command already: from the terminal, or through our group. */
void launch_forward(int pid, const siginfo_t *signal, bool went_to_group);

/* Whether it has ended; if so, `status` is its own. */
bool launch_has_ended(int pid, int *status);

/* What sampling changes in our process, and a later command must not inherit. */
struct launch_settings {
    sigset_t mask;
    struct sigaction broken_pipe, file_too_large;
    struct rlimit descriptors;
    int timer_slack;
};

struct launch_settings launch_save_settings(void);
void launch_restore_settings(const struct launch_settings *settings);
