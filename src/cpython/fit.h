/* Whether a layout is that of a live interpreter. A patch that moves what we read must not pass. */
#pragma once

#include "cpython/runtime.h"

enum fit {
    FIT_NO,
    FIT_UNKNOWN, /* no interpreter is up */
    FIT_YES,
};

/* The part that needs no interpreter to be up: types tell the size of their objects. */
bool fit_of_types(const struct runtime *runtime);

enum fit fit_check(const struct runtime *runtime);
