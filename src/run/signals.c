/* A signal that is sent to tsjail is meant for the command, so it is passed on. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "run/internal.h"

static sigset_t watched;

int watch_signals(void)
{
    static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGUSR1, SIGUSR2, SIGTSTP, SIGWINCH};
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        struct sigaction inherited;
        /* Under nohup, a hang-up stays ignored. */
        if (forwarded[i] != SIGHUP || sigaction(SIGHUP, NULL, &inherited) < 0 ||
            inherited.sa_handler != SIG_IGN)
            sigaddset(&watched, forwarded[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* From here on a signal may end tsjail, which could be stuck behind a reader. */
void unwatch_signals(int *signals)
{
    struct signalfd_siginfo too_late;
    if (*signals < 0)
        return;
    while (read(*signals, &too_late, sizeof too_late) > 0)
        continue;
    close_fd(signals);
    sigprocmask(SIG_UNBLOCK, &watched, NULL);
}

/* A stopped supervisor keeps no deadline, so the jail stops with it. */
static void suspend(const struct sandbox *sandbox)
{
    sandbox_signal(sandbox, MESSAGE_SIGNAL_ALL, SIGSTOP);
    raise(SIGSTOP);
    sandbox_signal(sandbox, MESSAGE_SIGNAL_ALL, SIGCONT);
}

void forward_signal(int signals, struct sandbox *sandbox)
{
    struct signalfd_siginfo received;
    if (read(signals, &received, sizeof received) <= 0)
        return;
    int number = (int)received.ssi_signo;
    if (number == SIGWINCH && sandbox->plan->grants->spec->tty)
        resize_terminal(sandbox->terminal);
    else if (number == SIGTSTP)
        suspend(sandbox);
    else if (number == SIGUSR1 || number == SIGUSR2 || number == SIGWINCH)
        sandbox_signal(sandbox, MESSAGE_SIGNAL_COMMAND, number);
    else
        sandbox_stop(sandbox, STOP_SIGNAL, number);
}
