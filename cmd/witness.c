#include "witness.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/procfs.h"

#define PENDING "\nShdPnd:"

enum {
    SENDER_PATIENCE_US = 2000 /* a service manager signals one process after another */
};

static void block_all(G_GNUC_UNUSED void *data)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* Not a copy of ourselves, which pkill would signal along with us. */
struct witness witness_start(void)
{
    const GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                              G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES;
    struct witness witness = {.input = -1};

    g_spawn_async_with_pipes("/", (char *[]){"cat", NULL}, NULL, flags, block_all, NULL, &witness.pid,
                             &witness.input, NULL, NULL, NULL);
    return witness;
}

void witness_end(struct witness *witness)
{
    if (!witness->pid)
        return;
    close_fd(&witness->input);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    witness->pid = 0;
}

/* Nothing takes a signal from it, so another takes its place. */
static void collect(struct witness *witness)
{
    g_autofree char *status = witness->pid ? procfs_read(witness->pid, "status", NULL) : NULL;
    const char *line = status ? strstr(status, PENDING) : NULL;
    uint64_t pending = line ? g_ascii_strtoull(line + strlen(PENDING), NULL, 16) : 0;

    if (!pending)
        return;

    struct witness next = witness_start();
    next.seen = witness->seen | pending;
    witness_end(witness);
    *witness = next;
}

bool witness_got(struct witness *witness, int signal)
{
    uint64_t bit = UINT64_C(1) << (signal - 1);

    g_usleep(SENDER_PATIENCE_US);
    collect(witness);

    bool got = witness->seen & bit;
    witness->seen &= ~bit;
    return got;
}
