/* make_images PID DIRECTORY: seeds for the harnesses that take an image, from a sleeping interpreter. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/image.h"

static struct cursor cursor_of(const GArray *image)
{
    return cursor_over(image->data, image->len * sizeof(struct image_word));
}

static int compare_words(const void *left, const void *right)
{
    const struct image_word *a = left, *b = right;

    return a->address < b->address ? -1 : a->address > b->address;
}

static GArray *capture(const struct process *process, const struct image_header *header, image_reader *read)
{
    g_autoptr(GHashTable) fetched = g_hash_table_new(NULL, NULL);
    GArray *image = g_array_new(FALSE, FALSE, sizeof(struct image_word));
    GHashTableIter all;

    image_set_donor(process, fetched);
    g_free(read(cursor_over(header, sizeof *header)));
    image_set_donor(NULL, NULL);
    g_hash_table_iter_init(&all, fetched);
    for (void *address, *value; g_hash_table_iter_next(&all, &address, &value);)
        g_array_append_val(image, ((struct image_word){(uint64_t)address, (uint64_t)value}));
    g_array_sort(image, compare_words);
    return g_array_prepend_vals(image, header, sizeof *header / sizeof(struct image_word));
}

/* Drops ever shorter runs of words, as long as the image reads the same. */
static GArray *shrink(GArray *image, image_reader *read, const char *expected)
{
    for (guint run = image->len / 2; run; run /= 2)
        for (guint at = sizeof(struct image_header) / sizeof(struct image_word); at + run <= image->len;) {
            GArray *shorter = g_array_remove_range(g_array_copy(image), at, run);
            g_autofree char *text = read(cursor_of(shorter));
            bool is_same = g_str_equal(text, expected);

            g_array_unref(is_same ? image : shorter);
            image = is_same ? shorter : image;
            at += is_same ? 0 : run;
        }
    return image;
}

static void write_seed(const char *directory, const char *harness, const struct process *process,
                       const struct image_header *header, image_reader *read)
{
    g_autoptr(GArray) image = capture(process, header, read);
    g_autofree char *text = read(cursor_of(image));
    g_autofree char *path = g_strdup_printf("%s/%s/%d.%d-%d-%x", directory, harness, header->major,
                                            header->minor, header->table, g_str_hash(text));

    if (!*text)
        return;
    image = shrink(image, read, text);
    if (!g_file_set_contents_full(path, image->data, (gssize)(image->len * sizeof(struct image_word)),
                                  G_FILE_SET_CONTENTS_NONE, 0644, NULL))
        g_error("cannot write %s", path);
}

static uint8_t find_table(const struct runtime *runtime)
{
    struct layout layout, published;
    uint8_t found = 0;

    for (uint8_t i = 0; layout_from_table(runtime->release, i, &layout, &published); i++)
        if (!memcmp(layout.fields, runtime->layout.fields, sizeof layout.fields))
            found = i;
    return found;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Process) process = process_open(argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0, &error);
    g_autoptr(KnownFiles) known = known_files_new();
    g_autoptr(Runtime) runtime = process ? runtime_find(process, known, &error) : NULL;

    if (!runtime) {
        fprintf(stderr, "make_images: %s\n", error->message);
        return 1;
    }

    struct image_header header = {.state = runtime->state,
                                  .interpreters = runtime->interpreters,
                                  .code_type = runtime->code_type,
                                  .major = runtime->release.major,
                                  .minor = runtime->release.minor,
                                  .table = find_table(runtime)};
    write_seed(argv[2], "debug_offsets", process, &header, image_read_frames_by_debug_offsets);
    write_seed(argv[2], "frames", process, &header, image_read_frames);

    g_autoptr(GArray) variables = g_array_copy((GArray *)image_variables());
    for (guint i = 0; i < variables->len; i++) {
        header.object = g_array_index(variables, uint64_t, i);
        write_seed(argv[2], "values", process, &header, image_read_value);
    }
    return 0;
}
