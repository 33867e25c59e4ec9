#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"

enum {
    BLOCK = 64 << 10,
    /* Our own compression level stays under 230 on any data; deflate's best is about 1,030. */
    MAX_EXPANSION = 300,
    FREE_EXPANSION = 16 << 20,
    MAX_PIPED = 1 << 30,
};

/* The limit on expansion needs the offset in the file, which a pipe does not have. */
static bool make_seekable(int *fd, GError **error)
{
    if (lseek(*fd, 0, SEEK_CUR) >= 0)
        return true;

    CLEANUP(close_fd) int source = *fd;
    g_autofree char *block = g_malloc(BLOCK);
    ssize_t size;

    *fd = memfd_create("input", MFD_CLOEXEC);
    for (size_t total = 0; (size = read(source, block, BLOCK)) != 0; total += size) {
        if (size < 0 || write(*fd, block, size) != size)
            return fail(error, "%s", g_strerror(errno));
        if (total > MAX_PIPED)
            return fail(error, "more than 1 GiB came through the pipe. Save it to a file first");
    }
    lseek(*fd, 0, SEEK_SET);
    return true;
}

bool input_open(struct input *input, int fd, GError **error)
{
    *input = (struct input){.buffer = g_byte_array_sized_new(2 * BLOCK)};
    input->bytes = cursor_over(input->buffer->data, 0);
    if (make_seekable(&fd, error)) {
        input->file = gzdopen(fd, "r");
        if (input->file)
            return true;
        fail(error, "out of memory");
    }
    close_fd(&fd);
    return false;
}

bool input_open_path(struct input *input, const char *path, GError **error)
{
    int fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    *input = (struct input){0};
    return fd < 0 ? fail(error, "%s", g_strerror(errno)) : input_open(input, fd, error);
}

void input_name_error(const char *path, GError **error)
{
    g_prefix_error(error, "cannot read %s: ", g_str_equal(path, "-") ? "standard input" : path);
}

void input_close(struct input *input)
{
    if (input->file)
        gzclose(input->file);
    g_clear_pointer(&input->buffer, g_byte_array_unref);
}

static bool read_block(struct input *input, GError **error)
{
    guint old_size = input->buffer->len;
    int size =
        gzread(input->file, g_byte_array_set_size(input->buffer, old_size + BLOCK)->data + old_size, BLOCK);
    int status;

    gzerror(input->file, &status);
    if (status == Z_ERRNO)
        return fail(error, "%s", g_strerror(errno));
    if (size < 0)
        return fail(error,
                    "the file is damaged: its compressed data does not decode. Copy or record it again");
    g_byte_array_set_size(input->buffer, old_size + size);
    input->ended = size < BLOCK;
    input->cut_short = status == Z_BUF_ERROR;
    input->expanded += size;
    if (input->expanded > FREE_EXPANSION && !gzdirect(input->file) &&
        (input->expanded - FREE_EXPANSION) / MAX_EXPANSION > (uint64_t)gzoffset(input->file))
        return fail(error,
                    "it expands more than %d-fold, as no real profile does. If you trust it, gunzip it first",
                    MAX_EXPANSION);
    return true;
}

bool input_fill(struct input *input, size_t size, GError **error)
{
    if (cursor_left(&input->bytes) >= size || input->ended)
        return true;
    g_byte_array_remove_range(input->buffer, 0, input->buffer->len - cursor_left(&input->bytes));
    while (input->buffer->len < size && !input->ended)
        if (!read_block(input, error))
            return false;
    input->bytes = cursor_over(input->buffer->data, input->buffer->len);
    return true;
}
