/* Which code lies where in one process. It follows the libraries that are loaded and unloaded. */
#pragma once

#include "native/object.h"

struct code_map;

/* Borrows its arguments. `interpreter` is any address in the binary that holds CPython, or 0. */
struct code_map *code_map_new(const struct process *process, struct objects *objects, uint64_t interpreter);
void code_map_free(struct code_map *map);
typedef struct code_map CodeMap;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)

enum code_kind {
    CODE_NONE, /* not executable */
    CODE_IN_OBJECT,
    CODE_GENERATED,
};

/* Sets `site` for code in an object, else to NULL. Reads the maps again if they seem out of date. */
enum code_kind code_map_find(struct code_map *map, uint64_t address, struct site **site);

/* Reads code, through a cache that lasts until code_map_confirm(). Returns how many bytes there were. */
size_t code_map_read(struct code_map *map, uint64_t address, uint8_t *buffer, size_t size);

/* Checks that the libraries found since the last call are still the ones at their addresses. If not, the map
 * is now up to date, and the look-ups should be repeated. */
bool code_map_confirm(struct code_map *map);

/* Reads the maps again if they are older than `age`. */
void code_map_refresh(struct code_map *map, int64_t age);

/* As last read; valid until the next call above. */
const struct maps *code_map_maps(const struct code_map *map);

/* Rises with each library that it finds in a new place. A stack that was copied before then may have been in
 * another, which was unloaded from that place. */
unsigned code_map_discoveries(const struct code_map *map);
