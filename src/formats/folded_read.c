/* Reads folded stacks, ours and other tools'. */
#include "base/text_file.h"
#include "formats/load.h"
#include "profile/label.h"

enum {
    MAX_LINE = 32 << 20
};

struct reader {
    struct profile *profile;
    GHashTable *frame_ids; /* by label */
    GArray *stack;
    size_t line_number;
};

static frame_id intern_label(struct reader *reader, char *label)
{
    void *id;

    if (!g_hash_table_lookup_extended(reader->frame_ids, label, NULL, &id)) {
        char *key = g_strdup(label);
        struct frame frame = label_parse(g_strstrip(label));

        id = GUINT_TO_POINTER(profile_intern_frame(reader->profile, &frame));
        g_hash_table_insert(reader->frame_ids, key, id);
    }
    return GPOINTER_TO_UINT(id);
}

/* Cuts the count off the end of `line`. */
static bool take_count(struct reader *reader, char *line, uint64_t *count, GError **error)
{
    char *word = line + strlen(line), *rest;

    while (word > line && !g_ascii_isspace(word[-1]))
        word--;

    double number = g_ascii_strtod(word, &rest);

    if (word == line || *rest || !g_ascii_isdigit(*word))
        return fail(error,
                    "line %zu does not end in a space and a number of samples. Give a recording, a pprof "
                    "file or folded stacks such as 'main;work 12'",
                    reader->line_number);
    if (number > MAX_SAMPLE_COUNT || number != (double)(uint64_t)number)
        return fail(error, "line %zu has %s samples. Scale the counts to whole numbers up to 2^40",
                    reader->line_number, word);
    *count = (uint64_t)number;
    word[-1] = '\0';
    return true;
}

static bool read_line(struct reader *reader, char *line, GError **error)
{
    struct profile_thread thread = {0};
    uint64_t count = 0;

    line += text_file_mark(line);
    if (!*g_strchomp(line) || *line == '#')
        return true;
    if (!take_count(reader, line, &count, error))
        return false;
    g_array_set_size(reader->stack, 0);
    for (char *rest = g_strchomp(line), *label; (label = strsep(&rest, ";"));) {
        if (!*label || (!reader->stack->len && label_take_root(label, &thread)))
            continue;
        if (reader->stack->len == LOAD_MAX_DEPTH)
            return fail(error, "line %zu has more than %d frames", reader->line_number, LOAD_MAX_DEPTH);

        frame_id id = intern_label(reader, label);
        g_array_append_val(reader->stack, id);
    }

    struct stack stack = {(frame_id *)reader->stack->data, reader->stack->len};
    struct sample sample = {.thread = profile_intern_thread(reader->profile, &thread),
                            .stack = profile_intern_stack(reader->profile, stack),
                            .state = STATE_RUNNING};

    profile_add_samples(reader->profile, sample, count);
    return load_has_room(reader->profile, error);
}

/* Moves the next line, which ends in LF, CR LF or CR, to `line`. */
static bool take_line(struct input *input, GString *line, GError **error)
{
    for (size_t wanted = 256; wanted <= MAX_LINE; wanted *= 2) {
        if (!input_fill(input, wanted + 1, error))
            return false;

        const char *start = (const char *)input->bytes.next;
        size_t left = cursor_left(&input->bytes), size = MIN(left, wanted);
        const char *feed = memchr(start, '\n', size);
        const char *end = memchr(start, '\r', feed ? (size_t)(feed - start) : size) ?: feed;

        if (end || size == left) {
            size_t length = end ? (size_t)(end - start) : size;
            bool both = length + 1 < left && start[length] == '\r' && start[length + 1] == '\n';

            if (memchr(start, '\0', length))
                return fail(error, "the file is damaged: it has a zero byte amid its text");
            g_string_append_len(g_string_truncate(line, 0), start, length);
            cursor_take(&input->bytes, length + (end != NULL) + both);
            return input_fill(input, 1, error);
        }
    }
    return fail(error, "it has a line of more than %d MiB, so it is not folded stacks", MAX_LINE >> 20);
}

bool folded_read(struct input *input, struct profile *profile, GError **error)
{
    g_autoptr(GHashTable) frame_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(frame_id));
    g_autoptr(GString) line = g_string_new(NULL);
    struct reader reader = {profile, frame_ids, stack, 0};

    profile_facts(profile)->untimed = true;
    while (cursor_left(&input->bytes) && !input->cut_short) {
        reader.line_number++;
        if (!take_line(input, line, error) || !read_line(&reader, line->str, error))
            return false;
    }
    return !input->cut_short || fail(error, "the file is truncated. Copy it again");
}
