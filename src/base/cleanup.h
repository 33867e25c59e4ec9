/* Cleanup by scope, for what g_autoptr does not cover. */
#pragma once

#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
