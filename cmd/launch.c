#include "launch.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"

int launch_start(char **command, const sigset_t *mask, int *status, GError **error)
{
    posix_spawnattr_t attributes;
    pid_t pid;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(&pid, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    if (!cause)
        return pid;
    *status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    fail(error, "cannot run %s: %s. %s", command[0], g_strerror(cause),
         g_str_has_suffix(command[0], ".py") ? "To run a script, put python before its name"
                                             : "Check its name, its permissions and PATH");
    return 0;
}

void launch_forward(int pid, const siginfo_t *signal)
{
    /* A hang-up is the exception: the terminal sends it to the leader of the session alone. */
    bool is_ours_alone =
        signal->si_code != SI_KERNEL || (signal->si_signo == SIGHUP && getsid(0) == getpid());

    if (is_ours_alone && signal->si_pid != pid)
        kill(pid, signal->si_signo);
}

bool launch_has_ended(int pid, int *status)
{
    siginfo_t end = {0};

    /* While we trace it, its stops are reported here too. */
    if (waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0)
        return true;
    if (!end.si_pid || end.si_code == CLD_TRAPPED)
        return false;
    *status = end.si_code == CLD_EXITED ? end.si_status : EXIT_SIGNAL_BASE + end.si_status;
    return true;
}
