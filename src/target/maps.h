/* A process's address space, as it was when read. */
#pragma once

#include "target/process.h"

#define MAPS_DELETED " (deleted)"

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* 0 for anonymous memory */
    const char *path;       /* or "[stack]", "[vdso]" and the like, or ""; without " (deleted)" */
    bool writable, executable;
};

struct maps {
    struct mapping *mappings; /* by address */
    size_t count;
    char *text;
    int64_t read_at, cost; /* the latter in our own CPU time: a pause of the machine says nothing */
};

/* Empty if the process has ended. Paths are from its own root, but for files that lie outside that. */
struct maps *maps_read(const struct process *process);

/* The last that were read, if that was a moment ago. For a start only: they may lack the newest mappings. */
struct maps *maps_read_unless_recent(const struct process *process);

/* They are shared, and counted with g_rc_box. */
void maps_free(struct maps *maps);
typedef struct maps Maps;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Maps, maps_free)

const struct mapping *maps_find(const struct maps *maps, uint64_t address);
