#include "native/code_map.h"

#include <errno.h>

#include "base/clock.h"
#include "target/memory.h"

#define RECHECK_GENERATED NS_PER_S /* a library may have taken its place */
#define REST_AFTER_MISS (50 * NS_PER_MS)

enum {
    FINGERPRINT_SIZE = 16,
    MAX_UNCONFIRMED = 32,
    BLOCK_SIZE = 1024,
    BLOCK_COUNT = 8,
};

/* What one executable mapping holds. */
struct region {
    bool opened;
    bool unconfirmed;
    struct object *object; /* NULL for generated code */
    uint64_t bias;
    uint8_t fingerprint[FINGERPRINT_SIZE];
};

struct code_map {
    const struct process *process;
    struct objects *objects;
    struct shared_root *root;
    uint64_t interpreter;
    struct maps *maps;
    struct region *regions;       /* one for each mapping */
    const struct mapping *recent; /* or NULL */
    int64_t read_at, missed_at;
    unsigned discoveries;
    size_t unconfirmed[MAX_UNCONFIRMED], unconfirmed_count;
    uint64_t block_addresses[BLOCK_COUNT]; /* 0 for none */
    uint8_t blocks[BLOCK_COUNT][BLOCK_SIZE];
};

static struct region *region_of(const struct code_map *map, const struct mapping *mapping)
{
    return &map->regions[mapping - map->maps->mappings];
}

static bool same_mapping(const struct mapping *a, const struct mapping *b)
{
    return a && a->start == b->start && a->end == b->end && a->inode == b->inode && a->offset == b->offset;
}

/* The last maps of a process that has ended are kept: its last sample is still to be unwound. */
static void read_maps(struct code_map *map)
{
    struct maps *maps = (map->maps ? maps_read : maps_read_unless_recent)(map->process);

    map->read_at = clock_now();
    if (map->maps && !maps->count) {
        maps_free(maps);
        return;
    }

    struct region *regions = g_new0(struct region, maps->count);
    size_t unconfirmed = 0;
    for (size_t i = 0; map->maps && i < maps->count; i++) {
        const struct mapping *mapping = &maps->mappings[i];
        const struct mapping *old = mapping->executable ? maps_find(map->maps, mapping->start) : NULL;

        if (same_mapping(old, mapping))
            regions[i] = *region_of(map, old);
        if (regions[i].unconfirmed)
            map->unconfirmed[unconfirmed++] = i;
    }
    g_clear_pointer(&map->maps, maps_free);
    g_free(map->regions);
    map->maps = maps;
    map->regions = regions;
    map->recent = NULL;
    map->unconfirmed_count = unconfirmed;
}

struct code_map *code_map_new(const struct process *process, struct objects *objects, uint64_t interpreter)
{
    struct code_map *map = g_new0(struct code_map, 1);

    map->process = process;
    map->objects = objects;
    map->interpreter = interpreter;
    map->root = shared_root_open(process);
    read_maps(map);
    return map;
}

void code_map_free(struct code_map *map)
{
    shared_root_release(map->root);
    maps_free(map->maps);
    g_free(map->regions);
    g_free(map);
}

void code_map_refresh(struct code_map *map, int64_t age)
{
    if (clock_now() - map->read_at >= age)
        read_maps(map);
}

const struct maps *code_map_maps(const struct code_map *map)
{
    return map->maps;
}

static bool can_be_unloaded(const struct object *object)
{
    return !object->starts_threads && object->fingerprint_at;
}

static void open_region(struct code_map *map, const struct mapping *mapping, struct region *region)
{
    const struct mapping *interpreter = maps_find(map->maps, map->interpreter);
    struct object_origin origin = {
        .process = map->process,
        .maps = map->maps,
        .mapping = mapping,
        .root = map->root,
        .is_interpreter = interpreter && mapping->inode && interpreter->inode == mapping->inode &&
                          g_str_equal(interpreter->path, mapping->path),
    };
    const struct object *before = region->object;

    region->opened = true;
    region->object = objects_find(map->objects, &origin, &region->bias);
    map->discoveries += region->object && region->object != before && can_be_unloaded(region->object);
    if (region->object)
        memory_read(map->process, region->bias + region->object->fingerprint_at, region->fingerprint,
                    FINGERPRINT_SIZE);
}

static const struct mapping *find_executable(const struct code_map *map, uint64_t address)
{
    const struct mapping *mapping = maps_find(map->maps, address);

    return mapping && mapping->executable ? mapping : NULL;
}

/* A damaged stack may yield wild addresses on every sample, and reading the maps is slow. */
static const struct mapping *find_mapping(struct code_map *map, uint64_t address)
{
    const struct mapping *mapping = find_executable(map, address);

    if (mapping && !mapping->inode && *mapping->path != '[') {
        code_map_refresh(map, RECHECK_GENERATED);
        return find_executable(map, address);
    }
    if (mapping || clock_now() - map->missed_at < REST_AFTER_MISS)
        return mapping;
    read_maps(map);
    mapping = find_executable(map, address);
    if (!mapping)
        map->missed_at = map->read_at;
    return mapping;
}

enum code_kind code_map_find(struct code_map *map, uint64_t address, struct site **site)
{
    const struct mapping *mapping = map->recent;

    *site = NULL;
    if (!mapping || address < mapping->start || address >= mapping->end)
        mapping = find_mapping(map, address);
    if (!mapping)
        return CODE_NONE;

    struct region *region = region_of(map, mapping);
    if (!region->opened)
        open_region(map, mapping, region);

    struct object *object = region->object;
    if (!object)
        return CODE_GENERATED;
    map->recent = mapping;
    if (can_be_unloaded(object) && !region->unconfirmed && map->unconfirmed_count < MAX_UNCONFIRMED) {
        region->unconfirmed = true;
        map->unconfirmed[map->unconfirmed_count++] = region - map->regions;
    }
    *site = object_site(object, address - region->bias);
    return CODE_IN_OBJECT;
}

size_t code_map_read(struct code_map *map, uint64_t address, uint8_t *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        size_t offset = (address + done) % BLOCK_SIZE, part = MIN(size - done, BLOCK_SIZE - offset);
        uint64_t block = address + done - offset;
        size_t slot = block / BLOCK_SIZE % BLOCK_COUNT;

        if (map->block_addresses[slot] != block)
            map->block_addresses[slot] =
                memory_read(map->process, block, map->blocks[slot], BLOCK_SIZE) ? block : 0;
        if (!map->block_addresses[slot])
            break;
        memcpy(buffer + done, map->blocks[slot] + offset, part);
        done += part;
    }
    return done;
}

unsigned code_map_discoveries(const struct code_map *map)
{
    return map->discoveries;
}

bool code_map_confirm(struct code_map *map)
{
    uint8_t seen[MAX_UNCONFIRMED][FINGERPRINT_SIZE];
    struct memory_range ranges[MAX_UNCONFIRMED];
    size_t count = map->unconfirmed_count;
    bool same = true;

    for (size_t i = 0; i < count; i++) {
        const struct region *region = &map->regions[map->unconfirmed[i]];

        ranges[i] =
            (struct memory_range){region->bias + region->object->fingerprint_at, seen[i], sizeof *seen};
    }

    size_t read = count ? memory_read_ranges(map->process, ranges, count) : 0;
    bool ended = read < count && errno == ESRCH;
    for (size_t i = 0; i < count; i++) {
        struct region *region = &map->regions[map->unconfirmed[i]];

        region->unconfirmed = false;
        if (i < read ? memcmp(seen[i], region->fingerprint, FINGERPRINT_SIZE) != 0 : !ended)
            same = region->opened = false;
    }
    map->unconfirmed_count = 0;
    memset(map->block_addresses, 0, sizeof map->block_addresses);
    if (!same)
        read_maps(map);
    return same;
}
