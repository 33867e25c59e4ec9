#include "jit/perf_map.h"

#include <string.h>

#include "jit/announced.h"

struct perf_map {
    struct followed_file *file;
    struct announced *ranges;
    GStringChunk *names;
};

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* The text ends in a newline. Returns what follows the number and its blanks, or NULL. */
static const char *parse_hex(const char *text, uint64_t *value)
{
    const char *digits = text + (text[0] == '0' && g_ascii_tolower(text[1]) == 'x' ? 2 : 0);

    *value = 0;
    for (text = digits; g_ascii_isxdigit(*text) && !(*value >> 60); text++)
        *value = *value << 4 | (*text <= '9' ? *text - '0' : (*text | ' ') - 'a' + 10);
    return text > digits && skip_blanks(text) > text ? skip_blanks(text) : NULL;
}

static void parse_line(struct perf_map *map, const char *line, const char *end)
{
    uint64_t start, size;
    const char *rest = parse_hex(skip_blanks(line), &start);
    const char *name = rest ? parse_hex(rest, &size) : NULL;

    while (name && end > name && g_ascii_isspace(end[-1]))
        end--;
    if (name && end > name)
        announced_add(map->ranges, start, size, g_string_chunk_insert_len(map->names, name, end - name));
}

static size_t consume(void *map, const uint8_t *bytes, size_t size)
{
    const char *text = (const char *)bytes, *line = text;

    for (const char *end; (end = memchr(line, '\n', text + size - line)); line = end + 1)
        parse_line(map, line, end);
    return line - text;
}

static void restart(void *context)
{
    struct perf_map *map = context;

    announced_free(map->ranges);
    map->ranges = announced_new();
    g_string_chunk_clear(map->names);
}

struct perf_map *perf_map_new(const struct process *process, const char *path)
{
    struct perf_map *map = g_new0(struct perf_map, 1);
    struct file_reader reader = {consume, restart, map};
    g_autofree char *usual = g_strdup_printf("/tmp/perf-%d.map", process->inner_pid);

    map->file = path ? followed_file_of_user(path, reader) : followed_file_of_process(process, usual, reader);
    map->ranges = announced_new();
    map->names = g_string_chunk_new(1 << 16);
    return map;
}

void perf_map_free(struct perf_map *map)
{
    g_string_chunk_free(map->names);
    announced_free(map->ranges);
    followed_file_free(map->file);
    g_free(map);
}

struct followed_file *perf_map_file(const struct perf_map *map)
{
    return map->file;
}

const char *perf_map_name(const struct perf_map *map, uint64_t address)
{
    const struct announcement *found = announced_find(map->ranges, address);

    return found ? found->what : NULL;
}
