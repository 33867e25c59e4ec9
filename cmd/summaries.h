/* Reading the files of `snapshot`, `check` and `diff`. */
#pragma once

#include "base/error.h"
#include "compare/summary.h"

/* A snapshot or a recording. Warns of one that was cut short. */
struct summary *summaries_load(const char *path, GError **error);
