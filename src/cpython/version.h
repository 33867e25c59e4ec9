/* Which CPython a process runs. */
#pragma once

#include "cpython/runtime.h"

/* Sets `release` and `version`. False if the interpreter has not got far enough to tell. */
bool version_read(struct runtime *runtime);

/* Structs change between alphas and betas, so no table holds for them. */
bool version_is_unstable(const struct runtime *runtime);
