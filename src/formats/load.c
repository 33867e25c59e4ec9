#include "formats/load.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cleanup.h"

enum {
    SNIFFED_BYTES = 256
};

/* A protobuf message soon has a small length, or the tag of a first field, which no text has. */
static bool is_binary(struct cursor bytes)
{
    for (size_t i = 0; i < MIN(cursor_left(&bytes), SNIFFED_BYTES); i++)
        if (bytes.next[i] < '\t')
            return true;
    return false;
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
    return is_binary(input->bytes) ? pprof_read(input, profile, load, error)
                                   : folded_read(input, profile, error);
}

struct profile *load_fd(int fd, struct load *load, GError **error)
{
    CLEANUP(input_close) struct input input;
    g_autoptr(Profile) profile = profile_new();

    load->unfinished = false;
    if (!input_open(&input, fd, error) || !read_any(&input, profile, load, error))
        return NULL;
    return g_steal_pointer(&profile);
}

struct profile *load_path(const char *path, struct load *load, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct profile *profile = NULL;

    if (fd < 0)
        fail(error, "%s", g_strerror(errno));
    else
        profile = load_fd(fd, load, error);
    if (!profile)
        g_prefix_error(error, "cannot read %s: ", is_stdin ? "standard input" : path);
    return profile;
}
