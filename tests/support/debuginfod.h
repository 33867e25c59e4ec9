/* A debuginfod server on the loopback address, which becomes the only one in DEBUGINFOD_URLS. */
#pragma once

#include "support/native.h"

/* Returns a target whose library's debug file only the server has. */
const struct child *start_debuginfod_and_target(int delay_us);

int debuginfod_requests(void);
