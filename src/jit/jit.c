#include "jit/jit.h"

#include "base/clock.h"
#include "jit/perf_map.h"

#define SEARCH_INTERVAL (50 * NS_PER_MS)

struct jit {
    struct perf_map *perf_map;
    bool present;
    int64_t next_search;
};

struct jit *jit_new(const struct process *process)
{
    struct jit *jit = g_new0(struct jit, 1);

    jit->perf_map = perf_map_new(process, NULL);
    return jit;
}

void jit_free(struct jit *jit)
{
    perf_map_free(jit->perf_map);
    g_free(jit);
}

bool jit_is_present(struct jit *jit, int64_t now)
{
    if (now >= jit->next_search) {
        jit->present = followed_file_find(perf_map_file(jit->perf_map));
        jit->next_search = now + SEARCH_INTERVAL;
    }
    return jit->present;
}

void jit_mark(struct jit *jit)
{
    followed_file_mark(perf_map_file(jit->perf_map));
}

const char *jit_name(struct jit *jit, uint64_t address)
{
    followed_file_read(perf_map_file(jit->perf_map));

    const char *name = perf_map_name(jit->perf_map, address);
    /* The stubs of -X perf only pass a call on. */
    return name && g_str_has_prefix(name, "py::") ? NULL : name;
}
