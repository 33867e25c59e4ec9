#include "target/maps.h"

#include <string.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "target/core.h"

#define RECENT (50 * NS_PER_MS)

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_line(char *line, struct mapping *mapping)
{
    mapping->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    mapping->end = strtoull(line + 1, &line, 16);
    if (strnlen(line, 6) < 6)
        return false;
    mapping->writable = line[2] == 'w';
    mapping->executable = line[3] == 'x';
    mapping->offset = strtoull(line + 6, &line, 16);
    mapping->device = strtoull(line, &line, 16) << 32;
    mapping->device |= strtoull(line + (*line == ':'), &line, 16);
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = line + strspn(line, " ");
    if (g_str_has_suffix(line, MAPS_DELETED))
        line[strlen(line) - strlen(MAPS_DELETED)] = '\0';
    return true;
}

/* Takes the text. */
static struct maps *maps_parse(char *text)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    struct maps *maps = g_rc_box_new0(struct maps);

    maps->text = text;
    for (char *line; (line = strsep(&text, "\n"));) {
        struct mapping mapping;

        if (parse_line(line, &mapping))
            g_array_append_val(mappings, mapping);
    }
    maps->count = mappings->len;
    maps->mappings = (void *)g_array_free(mappings, FALSE);
    return maps;
}

struct maps *maps_read(const struct process *process)
{
    if (process->core)
        return core_maps(process->core);

    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct maps *maps = maps_parse(process_read_shared(process, "maps"));
    g_autofree char *root = procfs_read_link(process->directory, "root");

    for (size_t i = 0; i < maps->count; i++)
        maps->mappings[i].path = procfs_path_inside(root, maps->mappings[i].path);
    maps->read_at = clock_now();
    maps->cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;

    struct maps **last = (struct maps **)&process->last_maps;
    g_clear_pointer(last, maps_free);
    *last = g_rc_box_acquire(maps);
    return maps;
}

struct maps *maps_read_unless_recent(const struct process *process)
{
    struct maps *last = process->last_maps;

    return last && clock_now() - last->read_at < RECENT ? g_rc_box_acquire(last) : maps_read(process);
}

static void clear(void *data)
{
    struct maps *maps = data;

    g_free(maps->mappings);
    g_free(maps->text);
}

void maps_free(struct maps *maps)
{
    g_rc_box_release_full(maps, clear);
}

static int compare_to_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = element;

    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    if (!maps->count)
        return NULL;
    return bsearch(&address, maps->mappings, maps->count, sizeof(struct mapping), compare_to_mapping);
}
