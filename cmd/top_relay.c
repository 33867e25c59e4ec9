#include "top_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "output_file.h"

enum {
    BLOCK = 64 << 10,
    LAST_BLOCKS = 64, /* a process that the command leaves behind may write for ever */
};

struct relay {
    int ours, theirs; /* the ends of a pseudo-terminal */
    int spool, wakeup;
    int lifeline; /* the heir takes over when this is closed */
    GThread *thread;
    atomic_bool is_released, is_ending;
    GMutex lock; /* for the spool and all below */
    size_t kept, lost;
    int cause; /* of the loss */
};

void relay_free(struct relay *relay)
{
    if (relay->thread) {
        relay_release(relay);
        relay->is_ending = true;
        eventfd_write(relay->wakeup, 1);
        g_thread_join(relay->thread);
    }
    close_fd(&relay->ours);
    close_fd(&relay->theirs);
    close_fd(&relay->spool);
    close_fd(&relay->wakeup);
    close_fd(&relay->lifeline);
    g_mutex_clear(&relay->lock);
    g_free(relay);
}

int relay_terminal(const struct relay *relay)
{
    return relay->theirs;
}

static void print_block(const char *block, size_t size)
{
    fwrite(block, 1, size, stdout);
    fflush(stdout);
}

static void keep_block(struct relay *relay, const char *block, ssize_t size)
{
    ssize_t written = write(relay->spool, block, size);

    if (written < size)
        relay->cause = written < 0 ? errno : ENOSPC;
    relay->kept += MAX(written, 0);
    relay->lost += size - MAX(written, 0);
}

/* False if there was none. */
static bool pass_output(struct relay *relay)
{
    char block[BLOCK];
    ssize_t size = read(relay->ours, block, sizeof block);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&relay->lock);

    if (size > 0 && relay->is_released)
        print_block(block, size);
    else if (size > 0)
        keep_block(relay, block, size);
    return size > 0;
}

/* False if no more can come, as in the background. Reading nothing is Ctrl-D. */
static bool pass_input(const struct relay *relay)
{
    char line[BLOCK];
    ssize_t size = read(STDIN_FILENO, line, sizeof line);

    return size >= 0 && write(relay->ours, size ? line : (char[]){CEOF}, MAX(size, 1)) > 0;
}

static void *pass_all(void *data)
{
    struct relay *relay = data;
    struct pollfd waits[] = {{relay->ours, POLLIN, 0}, {relay->wakeup, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    bool has_input = isatty(STDIN_FILENO);

    while (!relay->is_ending) {
        waits[2].revents = 0;
        if (poll(waits, relay->is_released && has_input ? 3 : 2, -1) <= 0)
            continue;
        if (waits[0].revents)
            pass_output(relay);
        if (waits[1].revents)
            eventfd_read(relay->wakeup, &(eventfd_t){0});
        if (waits[2].revents && relay->is_released)
            has_input = waits[2].revents == POLLIN && pass_input(relay);
    }
    for (int i = 0; i < LAST_BLOCKS && pass_output(relay); i++)
        continue;
    return NULL;
}

/* What the command leaves behind, or the command itself if we are killed, would die of a terminal that has
 * closed. So a process of ours passes on their output after our end, until the last of them lets go. */
static G_NORETURN void be_heir(const struct relay *relay, int lifeline)
{
    char block[BLOCK];

    close(relay->lifeline);
    close(relay->theirs);
    close(relay->spool);
    ssize_t size = read(lifeline, block, 1);
    fcntl(relay->ours, F_SETFL, 0);
    while (size >= 0 && (size = read(relay->ours, block, sizeof block)) > 0)
        size = write(STDOUT_FILENO, block, size);
    _exit(0);
}

/* Signals are the session's, which has yet to block them. */
static void start_passing(struct relay *relay)
{
    int ends[2] = {-1, -1};
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
    relay->lifeline = ends[1];
    if (has_pipe && fork() == 0)
        be_heir(relay, ends[0]);
    close_fd(&ends[0]);
    relay->thread = g_thread_new("relay", pass_all, relay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct relay *relay_new(GError **error)
{
    g_autoptr(Relay) relay = g_new(struct relay, 1);
    struct termios modes;
    struct winsize size = {0};

    *relay = (struct relay){-1, -1, .wakeup = eventfd(0, EFD_CLOEXEC), .lifeline = -1};
    g_mutex_init(&relay->lock);
    relay->spool = output_file_nameless();
    if (relay->spool < 0) {
        fail(error, "cannot keep the command's output: %s. Use --batch", g_strerror(errno));
        return NULL;
    }
    tcgetattr(STDOUT_FILENO, &modes);
    modes.c_oflag &= ~OPOST; /* the real terminal does that, */
    modes.c_lflag &= ~ECHO;  /* and that */
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (openpty(&relay->ours, &relay->theirs, NULL, &modes, &size) != 0) {
        fail(error, "cannot make a terminal for the command: %s. Use --batch", g_strerror(errno));
        return NULL;
    }
    fcntl(relay->ours, F_SETFL, O_NONBLOCK);
    fcntl(relay->ours, F_SETFD, FD_CLOEXEC);
    fcntl(relay->theirs, F_SETFD, FD_CLOEXEC);
    fcntl(relay->spool, F_SETFD, FD_CLOEXEC);
    start_passing(relay);
    return g_steal_pointer(&relay);
}

char *relay_tail(struct relay *relay)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&relay->lock);
    size_t size = MIN(relay->kept, BLOCK);
    char *tail = g_malloc0(size + 1);

    for (ssize_t i = pread(relay->spool, tail, size, (off_t)(relay->kept - size)); i-- > 0;)
        tail[i] = tail[i] ?: ' ';
    return tail;
}

bool relay_send_line(struct relay *relay, const char *line)
{
    g_autofree char *whole = g_strconcat(line, "\n", NULL);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&relay->lock);

    keep_block(relay, "\n", 1); /* the line itself may be a password */
    return write(relay->ours, whole, strlen(whole)) == (ssize_t)strlen(whole);
}

void relay_release(struct relay *relay)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&relay->lock);
    char block[BLOCK];

    if (relay->is_released)
        return;
    lseek(relay->spool, 0, SEEK_SET);
    for (ssize_t size; (size = read(relay->spool, block, sizeof block)) > 0;)
        print_block(block, size);
    if (relay->lost)
        fprintf(stderr, "pyframetop: %zu bytes of the command's output could not be kept in %s: %s\n",
                relay->lost, g_get_tmp_dir(), g_strerror(relay->cause));
    relay->is_released = true;
    eventfd_write(relay->wakeup, 1);
}
