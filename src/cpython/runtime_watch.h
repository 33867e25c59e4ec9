/* Notices when a process that runs Python starts another runtime, as a program with plug-ins may. */
#pragma once

#include "cpython/runtime.h"

/* One that is all zero sees nothing. */
struct runtime_watch {
    const struct runtime *runtimes;
    struct known_files *known;
    int64_t started, due;
    long library_size; /* when last seen */
    int looks_left;    /* though that stays the same */
};

/* Borrows both. */
struct runtime_watch runtime_watch_start(const struct runtime *runtimes, struct known_files *known);

/* Cheap enough for every tick. It looks less often as time passes, down to once a second. */
bool runtime_watch_sees_more(struct runtime_watch *watch, int64_t now);
