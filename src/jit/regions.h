/* Where a process has generated code, as far as its maps tell. They are slow to read, so this rations them.
 */
#pragma once

#include "target/maps.h"

/* Starts zeroed but for `process`. */
struct regions {
    const struct process *process;
    struct maps *maps;
    bool any_generated;
    bool wanted;     /* set this when there is cause to think that they have changed */
    bool is_awaited; /* nothing is gained by searching them in the background */
    int64_t read_at;
    uint64_t recent_start, recent_size; /* of a file's code */
};

void regions_clear(struct regions *regions);

/* Reads the maps if they are wanted and have had their rest, or have long gone unread. True if it did. */
bool regions_refresh(struct regions *regions, int64_t now);

enum region_kind {
    REGION_FILE,
    REGION_GENERATED,
    REGION_UNKNOWN, /* there was no code when the maps were read */
};

enum region_kind regions_find(struct regions *regions, uint64_t pc);
