#include "terminal.h"

#include "ward/core/error.h"
#include "ward/core/lifecycle.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"

/* What endwin() would send to an xterm, for a signal handler, which may not call it: no mouse,
 * plain cursor keys and keypad, plain text, a visible cursor, the main screen. */
#define LAST_WORDS PASTE_OFF "\033[?1006l\033[?1000l\033[?1l\033>\033[0m\033[?25h\033[?1049l"

enum { ESCAPE_DELAY_MS = 25 };

static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGTSTP, SIGCONT};
static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGQUIT};

/* Signal handlers need it, so it is static. */
static struct {
    SCREEN *screen;
    struct termios modes;
    struct sigaction actions[NSIG];
    int signals[2];
    int standard_error; /* the real one while it is diverted; else -1 */
    volatile sig_atomic_t taken;
    Theme theme;
} terminal;

static void send_text(const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        const ssize_t sent = write(STDOUT_FILENO, text, left);
        if (sent < 0 && errno != EINTR)
            return;
        text += MAX(sent, 0);
        left -= (size_t)MAX(sent, 0);
    }
}

static void pass_on(int number)
{
    /* That Ctrl-C was meant for the editor. */
    if (number == SIGINT && !terminal.taken)
        return;
    const int saved = errno;
    const unsigned char byte = (unsigned char)number;
    const ssize_t sent G_GNUC_UNUSED = write(terminal.signals[1], &byte, 1);
    errno = saved;
}

static void restore_and_die(int number)
{
    if (terminal.taken) {
        send_text(LAST_WORDS);
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
    }
    if (terminal.standard_error >= 0)
        dup2(terminal.standard_error, STDERR_FILENO);
    sigaction(number, &terminal.actions[number], NULL);
    raise(number);
}

static void catch_signals(const int *numbers, size_t count, void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    for (size_t i = 0; i < count; i++)
        sigaction(numbers[i], &action, &terminal.actions[numbers[i]]);
}

static void release_signals(const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sigaction(numbers[i], &terminal.actions[numbers[i]], NULL);
}

/* Libraries and hooks write to standard error too, so the descriptor itself is moved. */
static void divert_standard_error(void)
{
    if (!isatty(STDERR_FILENO))
        return;
    g_autofree char *directory = g_build_filename(g_get_user_state_dir(), "ward", NULL);
    g_autofree char *path = g_build_filename(directory, "console.log", NULL);
    g_mkdir_with_parents(directory, 0700);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        file = open("/dev/null", O_WRONLY | O_CLOEXEC);
    terminal.standard_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(file, STDERR_FILENO);
    close(file);
}

static void restore_standard_error(void)
{
    if (terminal.standard_error < 0)
        return;
    dup2(terminal.standard_error, STDERR_FILENO);
    close(terminal.standard_error);
    terminal.standard_error = -1;
}

static void end_screen(void)
{
    delscreen(terminal.screen);
    release_signals(passed_on, G_N_ELEMENTS(passed_on));
    release_signals(fatal, G_N_ELEMENTS(fatal));
    close(terminal.signals[0]);
    close(terminal.signals[1]);
}

bool terminal_open(bool mouse, GError **error)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.modes) != 0)
        return error_set(
            error, ERROR_USAGE,
            "the console needs a terminal\n"
            "hint: in a script use a command, such as `ward stats`; see `ward --help`");
    if (!g_unix_open_pipe(terminal.signals, FD_CLOEXEC, error))
        return false;
    g_unix_set_fd_nonblocking(terminal.signals[0], TRUE, NULL);
    g_unix_set_fd_nonblocking(terminal.signals[1], TRUE, NULL);
    terminal.standard_error = -1;

    /* First, because ncurses installs its own handlers only where there are none. */
    catch_signals(passed_on, G_N_ELEMENTS(passed_on), pass_on);
    catch_signals(fatal, G_N_ELEMENTS(fatal), restore_and_die);
    terminal.screen = newterm(NULL, stdout, stdin);
    if (!terminal.screen || !tigetstr("cup")) {
        endwin();
        end_screen();
        return error_set(error, ERROR_USAGE,
                         "cannot draw on a terminal of type '%s'\nhint: try TERM=xterm-256color",
                         g_getenv("TERM") ? g_getenv("TERM") : "");
    }
    raw();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    start_color();
    use_default_colors();
    if (mouse) {
        mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
        mouseinterval(0);
    }
    terminal_reclaim();
    return true;
}

void terminal_close(void)
{
    terminal_lend();
    end_screen();
}

void terminal_lend(void)
{
    send_text(PASTE_OFF);
    endwin();
    terminal.taken = false;
    signal(SIGTSTP, SIG_DFL);
    restore_standard_error();
}

void terminal_reclaim(void)
{
    terminal.taken = true;
    signal(SIGTSTP, pass_on);
    divert_standard_error();
    refresh();
    send_text(PASTE_ON);
    terminal_reset();
}

int terminal_signal_fd(void)
{
    return terminal.signals[0];
}

int terminal_take_signal(void)
{
    unsigned char byte = 0;
    return read(terminal.signals[0], &byte, 1) == 1 ? byte : 0;
}

void terminal_suspend(void)
{
    terminal_lend();
    kill(0, SIGTSTP);
    terminal_reclaim();
}

void terminal_reset(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    reset_prog_mode();
    clearok(curscr, TRUE);
}

Rect terminal_area(void)
{
    return (Rect){0, 0, COLS, LINES};
}

int terminal_colours(void)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return has_colors() && !(no_colour && *no_colour) ? COLORS : 0;
}

void terminal_use_theme(const Theme *theme)
{
    terminal.theme = *theme;
    clearok(curscr, TRUE);
}

static Look lay(Look over, Look under)
{
    return (Look){over.ink == COLOUR_UNSET ? under.ink : over.ink,
                  over.paper == COLOUR_UNSET ? under.paper : over.paper, over.flags | under.flags};
}

void terminal_use_style(Style style, Style ground)
{
    const Look *looks = terminal.theme.looks;
    Look look = looks[style];
    if (ground != STYLE_TEXT) {
        /* On a ground that sets both of its colours, no other ink is sure to be legible. */
        const Look under = looks[ground];
        const bool is_solid = SET_HAS(under.flags, LOOK_REVERSE) ||
                              (under.ink != COLOUR_UNSET && under.paper != COLOUR_UNSET);
        look = is_solid || style == STYLE_TEXT ? under : lay(look, under);
    }
    look = lay(lay(look, looks[STYLE_TEXT]), (Look){COLOUR_TERMINAL, COLOUR_TERMINAL, 0});

    static const attr_t attributes[] = {[LOOK_BOLD] = A_BOLD,
                                        [LOOK_DIM] = A_DIM,
                                        [LOOK_REVERSE] = A_REVERSE,
                                        [LOOK_UNDERLINE] = A_UNDERLINE};
    attr_t set = A_NORMAL;
    for (size_t flag = 0; flag < G_N_ELEMENTS(attributes); flag++)
        set |= SET_HAS(look.flags, flag) ? attributes[flag] : A_NORMAL;
    const bool is_plain = look.ink == COLOUR_TERMINAL && look.paper == COLOUR_TERMINAL;
    const int pair = is_plain ? 0 : alloc_pair(look.ink, look.paper);
    attr_set(set, (short)MAX(pair, 0), NULL);
}

void terminal_show(int x, int y)
{
    curs_set(x >= 0);
    move(MAX(y, 0), MAX(x, 0));
    refresh();
}

/* OSC 52 */
void terminal_copy(const char *text)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    g_autofree char *sequence = g_strconcat("\033]52;c;", encoded, "\a", NULL);
    send_text(sequence);
}
