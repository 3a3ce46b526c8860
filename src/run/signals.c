/* Signals sent to tsjail, which mean the command. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "run/parts.h"

static sigset_t watched;

int watch_signals(struct run *run)
{
    static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGUSR1, SIGUSR2, SIGTSTP, SIGWINCH};
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        struct sigaction habit;
        /* Under nohup, a hang-up stays ignored. */
        if (forwarded[i] != SIGHUP || sigaction(SIGHUP, NULL, &habit) < 0 ||
            habit.sa_handler != SIG_IGN)
            sigaddset(&watched, forwarded[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    run->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return run->signals;
}

/* From here on a signal may end tsjail, which could be stuck behind a reader. */
void unwatch_signals(struct run *run)
{
    struct signalfd_siginfo too_late;
    if (run->signals < 0)
        return;
    while (read(run->signals, &too_late, sizeof too_late) > 0)
        continue;
    close_fd(&run->signals);
    sigprocmask(SIG_UNBLOCK, &watched, NULL);
}

/* A stopped supervisor keeps no deadline, so the jail stops with it. */
static void suspend(const struct run *run)
{
    signal_jail(run, MESSAGE_SIGNAL_ALL, SIGSTOP);
    raise(SIGSTOP);
    signal_jail(run, MESSAGE_SIGNAL_ALL, SIGCONT);
}

void handle_signal(struct run *run)
{
    struct signalfd_siginfo received;
    if (read(run->signals, &received, sizeof received) <= 0)
        return;
    int number = (int)received.ssi_signo;
    if (number == SIGWINCH && run->spec->tty)
        resize_terminal(run);
    else if (number == SIGTSTP)
        suspend(run);
    else if (number == SIGUSR1 || number == SIGUSR2 || number == SIGWINCH)
        signal_jail(run, MESSAGE_SIGNAL_COMMAND, number);
    else
        stop_jail(run, STOP_SIGNAL, number);
}
