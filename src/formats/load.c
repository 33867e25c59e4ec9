#include "formats/load.h"

#include "base/cleanup.h"

enum {
    SNIFFED_BYTES = 256,
    MAX_PROFILE_GIB = 4,
};

bool load_has_room(const struct profile *profile, GError **error)
{
    return profile_size(profile) >> 30 < MAX_PROFILE_GIB ||
           fail(error,
                "its samples take more than %d GiB. Ask for a format without a timeline, or record with "
                "--every",
                MAX_PROFILE_GIB);
}

/* A protobuf message soon has a small length, or the tag of a first field, which no text has. */
static bool is_binary(struct cursor bytes)
{
    for (size_t i = 0; i < MIN(cursor_left(&bytes), SNIFFED_BYTES); i++)
        if (bytes.next[i] < '\t')
            return true;
    return false;
}

static bool starts_with(struct cursor bytes, const char *start)
{
    const uint8_t *first = cursor_take(&bytes, strlen(start));

    return first && !memcmp(first, start, strlen(start));
}

/* Our own outputs are the likeliest files to be given by mistake. */
static bool check_is_no_export(struct cursor bytes, GError **error)
{
    static const char *const exports[] = {"<!doctype html>", "<!DOCTYPE html>", "<?xml ", "{\"",
                                          "# callgrind format"};

    if (starts_with(bytes, "{\n\"format\":"))
        return fail(error, "it is a snapshot, which only check and diff read. 'snapshot --recording FILE' "
                           "keeps a recording too");
    for (size_t i = 0; i < G_N_ELEMENTS(exports); i++)
        if (starts_with(bytes, exports[i]))
            return fail(error, "it is a page or an export, which cannot be read back. Give a recording, a "
                               "pprof file or folded stacks; 'record -o run.pb.gz' makes a recording");
    return true;
}

static bool read_any(struct input *input, struct profile *profile, struct load *load, GError **error)
{
    if (!input_fill(input, SNIFFED_BYTES, error))
        return false;

    struct cursor start = input->bytes;
    uint64_t mark = cursor_uint(&start, 2);

    if (!cursor_left(&input->bytes))
        return fail(error, input->cut_short ? "the file is truncated. Copy it again" : "the file is empty");
    if (mark == 0xfeff || mark == 0xfffe)
        return fail(error, "it is UTF-16 text. Convert it with 'iconv -f UTF-16 -t UTF-8'");
    return is_binary(input->bytes)
               ? pprof_read(input, profile, load, error)
               : check_is_no_export(input->bytes, error) && folded_read(input, profile, error);
}

struct profile *load_opened(struct input *input, struct load *load, GError **error)
{
    g_autoptr(Profile) profile = profile_new();

    load->unfinished = false;
    return read_any(input, profile, load, error) ? g_steal_pointer(&profile) : NULL;
}

struct profile *load_path(const char *path, struct load *load, GError **error)
{
    CLEANUP(input_close) struct input input;
    struct profile *profile = input_open_path(&input, path, error) ? load_opened(&input, load, error) : NULL;

    if (!profile)
        input_name_error(path, error);
    return profile;
}
