#include "stuck/source_lines.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/confined.h"
#include "base/text.h"
#include "base/text_file.h"

#define CLOCK_SLACK (20 * NS_PER_MS) /* the times of files and of processes move in ticks */

enum {
    MAX_FILE_SIZE = 8 << 20,
    MAX_TOTAL_SIZE = 64 << 20,
    MAX_LINE = 160, /* bytes */
};

struct source_lines {
    const struct process *process;
    struct confined *root; /* opened when first needed */
    char *library;         /* the directory of the standard one, or NULL */
    GHashTable *files;     /* see split_lines(); by path */
    size_t size;
    char *last;
};

static void free_file(void *starts)
{
    g_free(((GPtrArray *)starts)->pdata[0]);
    g_ptr_array_unref(starts);
}

struct source_lines *source_lines_new(struct heap *heap, uint64_t interpreter)
{
    struct source_lines *lines = g_new0(struct source_lines, 1);
    char *landmark =
        object_text(&heap->objects, heap_attribute(heap, heap_module(heap, interpreter, "os"), "__file__"));

    if (landmark && strrchr(landmark, '/'))
        strrchr(landmark, '/')[1] = '\0';
    lines->process = heap->runtime->process;
    lines->library = landmark;
    lines->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    return lines;
}

void source_lines_free(struct source_lines *lines)
{
    g_clear_pointer(&lines->root, confined_free);
    g_hash_table_unref(lines->files);
    g_free(lines->library);
    g_free(lines->last);
    g_free(lines);
}

static bool is_wanted(const struct source_lines *lines, const char *path)
{
    /* A core from elsewhere may claim any user, and so name any file. */
    if (*path == '<' || (lines->process->core && !g_str_has_suffix(path, ".py")))
        return false;
    return !lines->library || !g_str_has_prefix(path, lines->library) || strstr(path, "-packages/");
}

static char *read_text(struct source_lines *lines, const char *path)
{
    if (!lines->root && !(lines->root = process_files(lines->process, NULL)))
        return NULL;

    CLEANUP(close_fd) int fd = confined_open(lines->root, path, CONFINED_FOLLOW, NULL);
    int64_t started = clock_read(CLOCK_REALTIME) - process_age(lines->process);
    struct stat status;
    g_autofree char *text = text_file_read(fd, MIN(MAX_FILE_SIZE, MAX_TOTAL_SIZE - lines->size), &status);

    if (!text)
        return NULL;
    lines->size += status.st_size;
    if ((double)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec > (double)started + CLOCK_SLACK)
        return NULL;
    return g_steal_pointer(&text);
}

/* Item 0 is the text, and item N the start of its line N. */
static GPtrArray *split_lines(char *text)
{
    GPtrArray *starts = g_ptr_array_new();

    g_ptr_array_add(starts, text);
    for (const char *at = text ? text + text_file_mark(text) : ""; *at; at = text_file_next_line(at))
        g_ptr_array_add(starts, (char *)at);
    return starts;
}

const char *source_line(struct source_lines *lines, const char *path, int line)
{
    if (line <= 0 || !is_wanted(lines, path))
        return NULL;

    GPtrArray *starts = g_hash_table_lookup(lines->files, path);
    if (!starts)
        g_hash_table_insert(lines->files, g_strdup(path), starts = split_lines(read_text(lines, path)));
    if ((guint)line >= starts->len)
        return NULL;

    const char *start = (char *)starts->pdata[line] + strspn(starts->pdata[line], " \t\f");
    size_t length = text_file_line_length(start);
    g_autofree char *part =
        g_strdup_printf("%.*s%s", (int)MIN(length, MAX_LINE), start, length > MAX_LINE ? "..." : "");
    g_free(lines->last);
    lines->last = text_printable(g_strchomp(part));
    return *lines->last ? lines->last : NULL;
}
