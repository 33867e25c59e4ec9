/* Options that several commands share. */
#pragma once

#include "base/error.h"
#include "profile/selection.h"
#include "sampler.h"

struct target_options {
    int pid;          /* 0 with a command */
    char *core;       /* for a command that has --core; it stands in for `pid`, and brings native frames */
    char **command;   /* what follows "--", or NULL */
    int64_t duration; /* 0: until the target ends or a signal comes */
    int64_t hang_timeout; /* 0: none */
    struct sampler_options sampling;
    bool is_optional; /* set before parsing: the caller has another way to a target */
    int terminal;     /* for the command, in place of ours; or 0 */
};

/* A context for "pyframetop COMMAND ARGUMENTS". Add the command's own entries, then call a parser below. */
GOptionContext *options_new(const char *command, const char *arguments, const char *summary);

/* -i -g -t -F */
void options_add_selection(GOptionContext *context, struct selection *selection);

/* --async. After parsing, set `waiting_tasks` from --idle. */
void options_add_async(GOptionContext *context, struct sampler_options *sampling);

/* For commands with no target. Words that are not options need a G_OPTION_REMAINING entry. */
bool options_parse(GOptionContext *context, char **argv, GError **error);

/* For commands that look once at -p PID. */
bool options_parse_process(GOptionContext *context, char **argv, struct target_options *target,
                           GError **error);

/* For commands that sample a TARGET over time. With a command, `status` becomes the status of failure.
 * A rate that is set beforehand is the default. */
bool options_parse_target(GOptionContext *context, char **argv, struct target_options *target, int *status,
                          GError **error);

void target_options_clear(struct target_options *target);

/* "30", "1.5s", "500ms", "5m", "2h". `option` is for the message. */
bool options_parse_time(const char *option, const char *text, int64_t *time, GError **error);

/* From 1 to `max`. Leaves `number` alone if `text` is NULL. */
bool options_parse_count(const char *option, const char *text, int max, int *number, GError **error);
