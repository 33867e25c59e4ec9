#include "launch.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"

struct inheritance {
    const sigset_t *mask;
    int terminal;
    sigset_t ignored; /* GLib gives some of them their default action back */
};

static void prepare_child(void *data)
{
    const struct inheritance *inheritance = data;

    for (int number = 1; number < NSIG; number++)
        if (sigismember(&inheritance->ignored, number) == 1)
            signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, inheritance->mask, NULL);
    for (int fd = STDIN_FILENO; inheritance->terminal && fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            dup2(inheritance->terminal, fd);
}

int launch_start(char **command, const sigset_t *mask, int terminal, int *status, GError **error)
{
    const GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN |
                              G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    g_autoptr(GError) cause = NULL;
    struct inheritance inheritance = {mask, terminal, {{0}}};
    struct sigaction action;
    GPid pid;

    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inheritance.ignored, number);
    if (g_spawn_async(NULL, command, NULL, flags, prepare_child, &inheritance, &pid, &cause))
        return pid;
    *status = cause->code == G_SPAWN_ERROR_NOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    fail(error, "%s. %s", cause->message,
         g_str_has_suffix(command[0], ".py") ? "To run a script, put python before its name"
                                             : "Check its name, its permissions and PATH");
    return 0;
}

void launch_forward(int pid, const siginfo_t *signal, bool went_to_group)
{
    /* A hang-up is the exception: the terminal sends it to the leader of the session alone. */
    bool is_ours_alone =
        signal->si_code != SI_KERNEL || (signal->si_signo == SIGHUP && getsid(0) == getpid());

    if (is_ours_alone && signal->si_pid != pid && !(went_to_group && getpgid(pid) == getpgrp()))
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

struct launch_settings launch_save_settings(void)
{
    struct launch_settings settings = {.timer_slack = prctl(PR_GET_TIMERSLACK)};

    sigprocmask(SIG_BLOCK, NULL, &settings.mask);
    sigaction(SIGPIPE, NULL, &settings.broken_pipe);
    sigaction(SIGXFSZ, NULL, &settings.file_too_large);
    getrlimit(RLIMIT_NOFILE, &settings.descriptors);
    return settings;
}

void launch_restore_settings(const struct launch_settings *settings)
{
    prctl(PR_SET_TIMERSLACK, (unsigned long)settings->timer_slack);
    setrlimit(RLIMIT_NOFILE, &settings->descriptors);
    sigaction(SIGXFSZ, &settings->file_too_large, NULL);
    sigaction(SIGPIPE, &settings->broken_pipe, NULL);
    sigprocmask(SIG_SETMASK, &settings->mask, NULL);
}
