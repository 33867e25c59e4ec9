/* Fetches debug files from the servers in DEBUGINFOD_URLS. The static program has a version of its own. */
#pragma once

#include "base/error.h"

/* Call first. It takes too long to be done for every run. */
bool debuginfod_load(GError **error);

/* A descriptor, or -1. */
int debuginfod_fetch(const guint8 *build_id, int size);
