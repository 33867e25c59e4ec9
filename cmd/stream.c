#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "output_file.h"

/* A signal alone gives nothing up: `timeout`, for one, sends its signal twice. */
enum {
    PATIENCE_MS = 1000
};

/* Like the signals, these belong to the process. */
static atomic_bool finishing, has_explained;

void streams_begin_finishing(void)
{
    finishing = true;
}

static bool is_told_to_end(void)
{
    sigset_t pending;

    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP);
}

/* True of a broken stream too, whose next write tells the cause. */
static bool has_room(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms) != 0;
}

static bool await_room(int fd)
{
    while (!has_room(fd, PATIENCE_MS)) {
        if (!finishing)
            continue;
        if (is_told_to_end())
            return false;
        if (has_room(STDERR_FILENO, 0) && !atomic_exchange(&has_explained, true))
            fputs("pyframetop: sampling has ended; waiting for the reader of an output. Ctrl-C gives it up\n",
                  stderr);
    }
    return true;
}

/* Others share the stream, so it cannot be made non-blocking. But a pipe with room takes PIPE_BUF bytes. */
bool stream_write(const struct output *output, const void *bytes, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        if (!await_room(output->stream))
            return output_file_failed(output->path, ECANCELED, error);

        ssize_t written = write(output->stream, (const char *)bytes + done, MIN(size - done, PIPE_BUF));

        /* One of the others may have made it so, and taken the room. */
        if (written < 0 && errno != EAGAIN)
            return output_file_failed(output->path, errno, error);
        done += MAX(written, 0);
    }
    return true;
}

struct sink {
    const struct output *output;
    GError *error; /* the first; nothing is written after it */
};

static ssize_t write_to_sink(void *data, const char *bytes, size_t size)
{
    struct sink *sink = data;

    if (!sink->error)
        stream_write(sink->output, bytes, size, &sink->error);
    return size;
}

bool stream_write_document(const struct output *output, const struct document *document, GError **error)
{
    struct sink sink = {.output = output};
    FILE *out = fopencookie(&sink, "w", (cookie_io_functions_t){.write = write_to_sink});

    if (!out)
        return output_file_failed(output->path, errno, error);
    output->format->write(document, out);
    fclose(out);
    if (sink.error)
        g_propagate_error(error, sink.error);
    return !sink.error;
}

void stream_await_stderr(void)
{
    if (await_room(STDERR_FILENO))
        return;

    CLEANUP(close_fd) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

    dup2(nowhere, STDERR_FILENO);
}
