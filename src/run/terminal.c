/* The caller's own terminal, under --tty: its size, and raw mode while the command runs. */

#include <termios.h>
#include <unistd.h>

#include "run/internal.h"

static struct termios callers_modes;
static bool made_raw;

struct winsize window_size(void)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80}, found;
    for (int fd = 2; fd >= 0; fd--)
        if (ioctl(fd, TIOCGWINSZ, &found) == 0 && found.ws_col)
            size = found;
    return size;
}

void resize_terminal(int master)
{
    struct winsize size = window_size();
    ioctl(master, TIOCSWINSZ, &size);
}

void make_terminal_raw(void)
{
    if (tcgetattr(STDIN_FILENO, &callers_modes) < 0)
        return;
    struct termios raw = callers_modes;
    cfmakeraw(&raw);
    made_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

/* Threat: the terminal's answers to the command's queries are typed into the caller's shell. */
void restore_terminal(void)
{
    if (made_raw)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &callers_modes);
    made_raw = false;
}
