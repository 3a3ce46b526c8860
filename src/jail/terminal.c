/* A pseudo-terminal of the jail's own. The supervisor gets its master; the caller's stays out. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "jail/steps.h"

void make_terminal(const struct launch *launch, int ruleset)
{
    AUTO_CLOSE master =
        must(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), launch, STEP_SESSION);
    must(ioctl(master, TIOCSPTLCK, &(int){0}), launch, STEP_SESSION);
    must(ioctl(master, TIOCSWINSZ, &launch->first.window), launch, STEP_SESSION);
    AUTO_CLOSE slave =
        must(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), launch, STEP_SESSION);
    must(landlock_allow(launch, ruleset, slave, true), launch, STEP_LANDLOCK); /* for /dev/stdout */
    for (int fd = 0; fd < 3; fd++)
        if (launch->first.stdio[fd] == ON_TERMINAL)
            must(dup2(slave, fd), launch, STEP_SESSION);
    must(channel_send(launch->channel, (struct message){.kind = MESSAGE_TERMINAL}, master, 0),
         launch, STEP_SESSION);
}

void take_terminal(const struct launch *launch)
{
    must(setsid(), launch, STEP_SESSION);
    must(ioctl(STDOUT_FILENO, TIOCSCTTY, 0), launch, STEP_SESSION);
}
