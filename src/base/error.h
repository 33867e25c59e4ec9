/* Errors of set-up and I/O. A message names the cause and, where there is one, the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum error_code {
    ERROR_FAILED,
    ERROR_NOT_READY,  /* the same call may succeed later: the interpreter is not there yet */
    ERROR_NOT_PYTHON, /* the process has no interpreter loaded, so far */
    ERROR_GONE,       /* the process has ended */
};

/* Both return false, so that a function can `return fail(...)`. */
bool fail_as(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)

bool error_is(const GError *error, enum error_code code);
