#include "top_terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "session.h"
#include "target/mapped_file.h"
#include "top_styles.h"

enum {
    ESCAPE_DELAY_MS = 10,
    BACKGROUND_POLL_MS = 200, /* `fg` sends no signal to a job that is running */
    MAX_SIDE = 2000,
    REDRAW_KEY = 'L' & 037,
};

static const int awaited_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH, SIGCONT};
static const int fatal_signals[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                    SIGTRAP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS};

/* Signal handlers need it. */
static struct terminal {
    SCREEN *screen;
    FILE *input;
    int wakeup;
    GMutex lock; /* its thread holds this while it uses ncurses */
    struct canvas canvas;
    struct cell *shown; /* or NULL */
    bool is_left;       /* to the shell */
    struct termios original;
    char farewell[256]; /* what endwin() would write */
    atomic_uint signals;
    struct sigaction old_actions[NSIG];
} terminal;

/* A terminal that is not our controlling one has no foreground. */
static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);

    return group < 0 || group == getpgrp();
}

bool terminal_is_usable(void)
{
    const char *type = g_getenv("TERM");

    return isatty(STDOUT_FILENO) && is_in_foreground() && type && *type && !g_str_equal(type, "dumb");
}

void terminal_wake(void)
{
    eventfd_write(terminal.wakeup, 1);
}

static void note_signal(int number, G_GNUC_UNUSED siginfo_t *information, G_GNUC_UNUSED void *context)
{
    int saved = errno;

    terminal.signals |= 1U << number;
    terminal_wake();
    errno = saved;
}

static void restore_and_die(int number, siginfo_t *information, G_GNUC_UNUSED void *context)
{
    if (mapped_file_patch(information))
        return;
    if (!terminal.is_left && write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell)) >= 0)
        tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.original);
    sigaction(number, &terminal.old_actions[number], NULL);
    raise(number);
}

/* What is ignored, as under nohup, stays so. */
static void handle(const int *numbers, size_t count, void (*handler)(int, siginfo_t *, void *))
{
    for (size_t i = 0; i < count; i++) {
        sigaction(numbers[i], NULL, &terminal.old_actions[numbers[i]]);
        if (terminal.old_actions[numbers[i]].sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_RESTART | SA_SIGINFO},
                      NULL);
    }
}

static void unhandle(const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sigaction(numbers[i], &terminal.old_actions[numbers[i]], NULL);
}

void terminal_take_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(awaited_signals); i++)
        sigaddset(&signals, awaited_signals[i]);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void start_afresh(void)
{
    struct winsize size = {0};

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(MIN(size.ws_row, MAX_SIDE), MIN(size.ws_col, MAX_SIDE));
    canvas_resize(&terminal.canvas, COLS, LINES);
    g_clear_pointer(&terminal.shown, g_free);
    clearok(curscr, TRUE);
}

static void prepare_farewell(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};

    *terminal.farewell = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++)
        g_strlcat(terminal.farewell, tigetstr(capabilities[i]) ?: "", sizeof terminal.farewell);
}

static void release(void)
{
    unhandle(awaited_signals, G_N_ELEMENTS(awaited_signals));
    g_clear_pointer(&terminal.input, fclose);
}

/* A server seldom knows the newest terminals, all of which act like an xterm. */
static bool start_curses(GError **error)
{
    int keys = isatty(STDIN_FILENO)
                   ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                   : open(ttyname(STDOUT_FILENO) ?: "/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);

    terminal.input = fdopen(keys, "r");
    if (!terminal.input)
        return fail(error, "cannot read keys from the terminal: %s. Use --batch", g_strerror(errno));
    terminal.screen = newterm(NULL, stdout, terminal.input) ?: newterm("xterm", stdout, terminal.input);
    return terminal.screen ||
           fail(error, "there is no description of this terminal. Install ncurses-base, or use --batch");
}

bool terminal_open(GError **error)
{
    /* It stays open, for a wake-up that comes late. */
    if (!terminal.wakeup)
        terminal.wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    tcgetattr(STDOUT_FILENO, &terminal.original);
    handle(awaited_signals, G_N_ELEMENTS(awaited_signals), note_signal); /* or ncurses would */
    if (!start_curses(error)) {
        release();
        return false;
    }
    prepare_farewell();
    terminal.is_left = false;
    handle(fatal_signals, G_N_ELEMENTS(fatal_signals), restore_and_die);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    terminal.canvas.is_ascii = !g_str_equal(nl_langinfo(CODESET), "UTF-8");
    terminal.canvas.has_colour = styles_start();
    start_afresh();
    return true;
}

static void leave(void)
{
    if (!terminal.is_left)
        endwin();
    terminal.is_left = true;
}

void terminal_close(void)
{
    g_mutex_lock(&terminal.lock);
    leave();
    g_mutex_unlock(&terminal.lock);
    unhandle(fatal_signals, G_N_ELEMENTS(fatal_signals));
    delscreen(terminal.screen);
    release();
    canvas_clear(&terminal.canvas);
    g_clear_pointer(&terminal.shown, g_free);
}

void terminal_stop(G_GNUC_UNUSED void *unused)
{
    struct sigaction ours;
    sigset_t mask;

    g_mutex_lock(&terminal.lock);
    leave();
    sigaction(SIGTSTP, &terminal.old_actions[SIGTSTP], &ours);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    session_suspend();
    sigaction(SIGTSTP, &ours, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    g_mutex_unlock(&terminal.lock);
    terminal_wake();
}

struct canvas *terminal_canvas(void)
{
    return &terminal.canvas;
}

static void copy_to_screen(void)
{
    const struct canvas *canvas = &terminal.canvas;
    size_t count = (size_t)canvas->width * canvas->height;
    bool has_changed = false;

    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &canvas->cells[i];
        cchar_t character;

        if (!cell->character || (terminal.shown && !memcmp(cell, &terminal.shown[i], sizeof *cell)))
            continue;
        styles_apply(&character, cell);
        mvadd_wch((int)(i / canvas->width), (int)(i % canvas->width), &character);
        has_changed = true;
    }
    if (!has_changed)
        return;
    g_free(terminal.shown);
    terminal.shown = g_memdup2(canvas->cells, count * sizeof *canvas->cells);
    refresh();
}

void terminal_show(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&terminal.lock);

    if (!terminal.is_left)
        copy_to_screen();
}

/* 0 if there is none. */
static int read_key(void)
{
    static const int keys[][2] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_F(1), '?'},
    };
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&terminal.lock);
    wint_t key;

    for (int kind; !terminal.is_left && (kind = get_wch(&key)) != ERR;) {
        if (kind == OK && key)
            return key == '\b' ? PRESS_BACKSPACE : key == '\r' ? PRESS_ENTER : (int)key;
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
            if (keys[i][0] == (int)key)
                return keys[i][1];
    }
    return 0;
}

/* SIGSTOP gives no warning, so after SIGCONT the shell may have changed anything. */
static void come_back(unsigned signals)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&terminal.lock);

    if (!terminal.is_left && !(signals & (1U << SIGWINCH | 1U << SIGCONT)))
        return;
    if (!is_in_foreground()) {
        terminal.is_left = true;
        return;
    }
    reset_prog_mode();
    terminal.is_left = false;
    start_afresh();
}

int terminal_wait(int timeout)
{
    struct pollfd waits[] = {{terminal.wakeup, POLLIN, 0}, {fileno(terminal.input), POLLIN, 0}};
    int key = read_key();

    if (!key) {
        terminal_show();

        g_mutex_lock(&terminal.lock);
        bool is_left = terminal.is_left;
        g_mutex_unlock(&terminal.lock);
        poll(waits, is_left ? 1 : 2, is_left ? BACKGROUND_POLL_MS : timeout);
        if (waits[0].revents)
            eventfd_read(terminal.wakeup, &(eventfd_t){0});
        key = waits[1].revents == POLLIN ? read_key() : 0;
    }

    unsigned signals = atomic_exchange(&terminal.signals, 0) | (key == REDRAW_KEY) << SIGWINCH;
    if (signals & (1U << SIGINT | 1U << SIGTERM | 1U << SIGHUP) || waits[1].revents & ~POLLIN)
        return TERMINAL_QUIT;
    if (signals & 1U << SIGTSTP)
        terminal_stop(NULL);
    come_back(signals);
    return key && key != REDRAW_KEY ? key : TERMINAL_WOKEN;
}
