/* --tty: relays between the caller's terminal and the jail's own. */
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include "run/parts.h"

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

void resize_terminal(const struct run *run)
{
    struct winsize size = window_size();
    ioctl(run->terminal, TIOCSWINSZ, &size);
}

void relay_terminal(struct run *run)
{
    run->streams[0].source = fcntl(run->terminal, F_DUPFD_CLOEXEC, 3);
    run->input.pipe = fcntl(run->terminal, F_DUPFD_CLOEXEC, 3);
    run->input.to_terminal = true;
    if (run->spec->no_stdin)
        run->input.end_due = 0;
    if (run->spec->no_stdin || tcgetattr(STDIN_FILENO, &callers_modes) < 0)
        return;
    struct termios raw = callers_modes;
    cfmakeraw(&raw);
    made_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

/* Flushed, so that answers to the command's terminal queries do not land in the caller's shell. */
void restore_terminal(void)
{
    if (made_raw)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &callers_modes);
    made_raw = false;
}
