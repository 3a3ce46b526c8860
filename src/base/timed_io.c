#include "base/timed_io.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <unistd.h>

enum { LONGEST_US = 10000 };

static void interrupt(int number)
{
    (void)number;
}

/* It repeats, in case the first signal comes before the call has begun to wait. */
static void set_alarm(suseconds_t microseconds)
{
    static bool handled;
    int saved = errno;
    if (!handled) {
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
        sigprocmask(SIG_UNBLOCK, &alarm, NULL);
        handled = true;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
    errno = saved;
}

ssize_t timed_read(int fd, void *bytes, size_t size)
{
    set_alarm(LONGEST_US);
    ssize_t done = read(fd, bytes, size);
    set_alarm(0);
    return done;
}

ssize_t timed_write(int fd, const void *bytes, size_t size)
{
    set_alarm(LONGEST_US);
    ssize_t done = write(fd, bytes, size);
    set_alarm(0);
    return done;
}
