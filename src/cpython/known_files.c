#include "cpython/known_files.h"

#include <inttypes.h>

enum {
    MAX_FILES = 4096
};

struct known_files {
    GHashTable *by_identity;
};

struct known_files *known_files_new(void)
{
    struct known_files *known = g_new(struct known_files, 1);

    known->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return known;
}

void known_files_free(struct known_files *known)
{
    g_hash_table_unref(known->by_identity);
    g_free(known);
}

/* A deleted file's inode number is soon another's, so the path and the size of its code count too. */
struct known_file *known_file_of(struct known_files *known, const struct mapping *mapping)
{
    g_autofree char *identity = g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %s", mapping->device,
                                                mapping->inode, mapping->end - mapping->start, mapping->path);
    struct known_file *file = g_hash_table_lookup(known->by_identity, identity);

    if (file)
        return file;
    if (g_hash_table_size(known->by_identity) == MAX_FILES)
        g_hash_table_remove_all(known->by_identity);
    file = g_new0(struct known_file, 1);
    g_hash_table_insert(known->by_identity, g_steal_pointer(&identity), file);
    return file;
}
