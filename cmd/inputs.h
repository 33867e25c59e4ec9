/* The files that commands read. Each is taken as far as it goes, with a warning if it was cut short. */
#pragma once

#include "compare/summary.h"
#include "formats/load.h"

struct profile *inputs_load_profile(const char *path, struct load *load, GError **error);

/* A snapshot or a recording. */
struct summary *inputs_load_summary(const char *path, GError **error);

/* What to call it in a title; safe to print. Free it. */
char *inputs_name(const char *path);

/* Fails, blaming `options`, if the file has no times or thread states. */
bool inputs_check_timed(const char *path, const struct profile *profile, const char *options, GError **error);
