/* /tmp/perf-PID.map: lines of "START SIZE name". */
#pragma once

#include "jit/followed_file.h"

struct perf_map;

/* `path` is the one that the user named, or NULL. */
struct perf_map *perf_map_new(const struct process *process, const char *path);
void perf_map_free(struct perf_map *map);

struct followed_file *perf_map_file(const struct perf_map *map);

/* As of the last read of the file; NULL if no line holds the address. */
const char *perf_map_name(const struct perf_map *map, uint64_t address);
