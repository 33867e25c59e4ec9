#include "session.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "attach.h"
#include "base/clock.h"
#include "commands.h"
#include "hang.h"
#include "jit_report.h"
#include "launch.h"
#include "witness.h"

#define CLEAR_LINE "\r\033[K"

struct session {
    struct sampler *sampler;
    int pid;
    bool launched;
    struct witness witness;
    const struct target_options *target;
    int64_t end, hung_at; /* on the monotonic clock */
    bool has_hung, interrupted;
    sigset_t signals;
    bool shows_progress, target_has_ended;
    session_stopper *stop;
    void *stop_data;
};

static void choose_signals(sigset_t *signals, const struct target_options *target)
{
    static const int for_command[] = {SIGQUIT, SIGUSR2, SIGALRM, SIGPWR, SIGTTIN, SIGTTOU};
    struct sigaction hangup;

    sigemptyset(signals);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGTERM);
    sigaddset(signals, SIGUSR1);
    sigaddset(signals, SIGTSTP);
    /* Under nohup. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(signals, SIGHUP);
    if (!target->command)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(for_command); i++)
        sigaddset(signals, for_command[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(signals, number);
    if (!target->terminal) /* else it is the view's */
        sigaddset(signals, SIGWINCH);
}

void session_suspend(void)
{
    sigset_t stop;

    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static void pass_on(struct session *session, const siginfo_t *signal)
{
    /* The terminal has stopped a command that used it from the background. The shell sees only us. */
    bool stops =
        signal->si_signo == SIGTSTP ||
        (signal->si_code == SI_KERNEL && (signal->si_signo == SIGTTIN || signal->si_signo == SIGTTOU));

    /* Whoever stops us alone will continue us alone, or kill us, and the command would stay stopped. */
    if (session->launched && signal->si_signo != SIGUSR1 && !stops)
        launch_forward(session->pid, signal, witness_got(&session->witness, signal->si_signo));
    /* Ctrl-Z takes effect only here, where we hold no thread. */
    if (stops && session->stop)
        session->stop(session->stop_data);
    else if (stops)
        session_suspend();
}

static void end_if_hung(struct session *session)
{
    if (clock_now() < session->hung_at || launch_has_ended(session->pid, &(int){0}))
        return;
    session->has_hung = true;
    session->hung_at = INT64_MAX;

    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(pids, session->pid);
    if (session->sampler)
        sampler_list_processes(session->sampler, pids);
    hang_end(pids, session->target);
}

static void wait_for_command(struct session *session, int *status)
{
    sigset_t awaited = session->signals;
    siginfo_t signal;

    sigaddset(&awaited, SIGCHLD);
    while (!launch_has_ended(session->pid, status)) {
        struct timespec patience = clock_timespec(MAX(session->hung_at - clock_now(), 0));

        if (sigtimedwait(&awaited, &signal, &patience) > 0 && signal.si_signo != SIGCHLD)
            pass_on(session, &signal);
        end_if_hung(session);
    }
    witness_end(&session->witness);
    if (session->has_hung)
        *status = EXIT_HUNG;
}

struct session *session_start(const struct target_options *target, int *status, GError **error)
{
    g_autofree struct session *session = g_new0(struct session, 1);
    sigset_t inherited, blocked;

    session->launched = target->command;
    choose_signals(&session->signals, target);
    sigprocmask(SIG_BLOCK, NULL, &inherited);
    blocked = session->signals;
    attach_block_signals(&blocked);
    session->pid = session->launched
                       ? launch_start(target->command, &inherited, target->terminal, status, error)
                       : target->pid;
    if (!session->pid)
        return NULL;
    /* Only now, or it could witness a signal that the command never got. */
    if (session->launched)
        session->witness = witness_start();
    session->target = target;
    session->hung_at = target->hang_timeout ? clock_now() + target->hang_timeout : INT64_MAX;
    /* Only now, or the command would inherit this. A failed write is reported where it is made. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    session->sampler =
        sampler_new(session->pid, session->launched, &target->sampling, &session->signals, error);
    if (!session->sampler) {
        if (session->launched)
            wait_for_command(session, &(int){0});
        return NULL;
    }
    session->end = target->duration ? clock_now() + target->duration : INT64_MAX;
    session->end = MIN(session->end, session->hung_at);
    return g_steal_pointer(&session);
}

static enum session_event sample(struct session *session, struct profile *profile, int64_t interval)
{
    int64_t now = clock_now(), deadline = interval < session->end - now ? now + interval : session->end;
    enum sampler_stop stop;
    siginfo_t signal;

    while ((stop = sampler_run(session->sampler, profile, deadline, &signal)) == SAMPLER_SIGNAL) {
        pass_on(session, &signal);
        if (signal.si_signo == SIGUSR1)
            return SESSION_POKED;
        session->interrupted =
            signal.si_signo == SIGINT || signal.si_signo == SIGTERM || signal.si_signo == SIGHUP;
        if (session->interrupted)
            return SESSION_ENDED;
    }
    session->target_has_ended = stop == SAMPLER_TARGET_ENDED;
    return stop == SAMPLER_DEADLINE && deadline < session->end ? SESSION_INTERVAL : SESSION_ENDED;
}

enum session_event session_sample(struct session *session, struct profile *profile, int64_t interval)
{
    enum session_event event = sample(session, profile, interval);

    if (event == SESSION_ENDED)
        sampler_flush(session->sampler);
    return event;
}

void session_set_native(struct session *session, bool native)
{
    sampler_set_native(session->sampler, native);
}

void session_on_stop(struct session *session, session_stopper *stop, void *data)
{
    session->stop = stop;
    session->stop_data = data;
}

bool session_target_has_ended(const struct session *session)
{
    return session->target_has_ended;
}

bool session_was_interrupted(const struct session *session)
{
    return session->interrupted;
}

/* One line: samples, rate reached, samples dropped, and the share of time that the target was paused. */
static char *session_describe(const struct session *session)
{
    const struct run_facts *facts = sampler_facts(session->sampler);
    double seconds = (double)MAX(facts->duration, 1) / NS_PER_S;
    uint64_t samples, running;

    g_autofree char *failed =
        facts->native || facts->unwind_failures
            ? g_strdup_printf(" (%" PRIu64 " unreadable), %" PRIu64 " unwinds failed",
                              sampler_unreadable(session->sampler), facts->unwind_failures)
            : NULL;

    sampler_count(session->sampler, &samples, &running);
    return g_strdup_printf("%" PRIu64 " samples (%" PRIu64 " running) in %.1f s at %.0f Hz, %" PRIu64
                           " dropped%s, target paused %.2f%%",
                           samples, running, seconds, (double)facts->ticks / seconds, facts->dropped,
                           failed ? failed : "", 100 * (double)facts->paused / NS_PER_S / seconds);
}

void session_show_progress(struct session *session)
{
    /* Not over a command's own output, nor from the background. */
    if (session->launched || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;

    g_autofree char *line = session_describe(session);
    /* With wrapping off, a narrow terminal still has one line to rewrite. */
    fprintf(stderr, CLEAR_LINE "\033[?7l%s; Ctrl-C ends\033[?7h", line);
    session->shows_progress = true;
}

int session_pid(const struct session *session)
{
    return session->pid;
}

static void print_left_out(const struct session *session)
{
    const GError *example;
    unsigned count = sampler_left_out(session->sampler, &example);

    if (count == 1)
        fprintf(stderr, "pyframetop: one process was left out: %s\n", example->message);
    else if (count)
        fprintf(stderr, "pyframetop: %u processes were left out. For one: %s\n", count, example->message);
}

static void print_summary(const struct session *session)
{
    g_autofree char *line = session_describe(session);
    g_autofree char *split =
        jit_report_split(sampler_time_split(session->sampler), sampler_facts(session->sampler));

    if (session->shows_progress)
        fputs(CLEAR_LINE, stderr);
    print_left_out(session);
    jit_report_notes(sampler_jit_store(session->sampler));
    fprintf(stderr, "pyframetop: %s%s\n", line, split);
}

bool session_finish(struct session *session, int *status, GError **error)
{
    const GError *failure = sampler_failure(session->sampler);
    /* A command that runs no Python, or too briefly, has not made us fail. */
    bool failed = failure && error_is(failure, ERROR_FAILED);

    if (failed)
        g_propagate_error(error, g_error_copy(failure));
    else if (failure)
        fprintf(stderr, "pyframetop: no samples: %s\n", failure->message);
    else
        print_summary(session);
    if (session->launched)
        wait_for_command(session, failed ? &(int){0} : status);
    sampler_free(session->sampler);
    g_free(session);
    return !failed;
}
