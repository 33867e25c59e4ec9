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

bool witness_got(struct witness *witness, int signal)
{
    g_usleep(SENDER_PATIENCE_US);

    g_autofree char *status = witness->pid ? procfs_read(witness->pid, "status", NULL) : NULL;
    const char *pending = status ? strstr(status, PENDING) : NULL;
    if (!pending || !(g_ascii_strtoull(pending + strlen(PENDING), NULL, 16) >> (signal - 1) & 1))
        return false;

    struct witness next = witness_start();
    witness_end(witness);
    *witness = next;
    return true;
}
