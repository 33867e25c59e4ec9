#include "jit/regions.h"

#include "base/clock.h"

#define SHORTEST_ROUTINE NS_PER_S

/* Reading the maps takes at most these fractions of the time: with cause, and without. */
enum {
    REST_FACTOR = 50,
    ROUTINE_FACTOR = 10000,
};

void regions_clear(struct regions *regions)
{
    g_clear_pointer(&regions->maps, maps_free);
}

/* Shared anonymous memory goes by the name of a file. */
static bool is_generated(const struct mapping *mapping)
{
    static const char *const prefixes[] = {"[anon", "[heap]", "/dev/", "/memfd:", "/SYSV"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(mapping->path, prefixes[i]))
            return true;
    return !*mapping->path || (mapping->inode && mapping->writable) ||
           g_str_has_suffix(mapping->path, ".dump");
}

bool regions_refresh(struct regions *regions, int64_t now)
{
    int64_t cost = regions->maps ? regions->maps->cost : 0;
    int64_t rest = regions->wanted ? REST_FACTOR * cost : MAX(ROUTINE_FACTOR * cost, SHORTEST_ROUTINE);

    if (regions->maps && now < regions->read_at + rest)
        return false;

    struct maps *maps = (regions->maps ? maps_read : maps_read_unless_recent)(regions->process);
    regions_clear(regions);
    *regions = (struct regions){.process = regions->process, .maps = maps, .read_at = now};
    for (size_t i = 0; i < maps->count; i++)
        regions->any_generated |= maps->mappings[i].executable && is_generated(&maps->mappings[i]);
    return true;
}

enum region_kind regions_find(struct regions *regions, uint64_t pc)
{
    if (pc - regions->recent_start < regions->recent_size)
        return REGION_FILE;

    const struct mapping *mapping = maps_find(regions->maps, pc);
    if (!mapping || !mapping->executable)
        return REGION_UNKNOWN;
    if (is_generated(mapping))
        return REGION_GENERATED;
    regions->recent_start = mapping->start;
    regions->recent_size = mapping->end - mapping->start;
    return REGION_FILE;
}
