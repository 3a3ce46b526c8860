/*
 * The jail's own network: a namespace with nothing but loopback.
 *
 * It takes the kernel as long to make as the whole root, so a short-lived child of init makes it
 * meanwhile. That child shares init's memory and descriptors, and is reaped before the command
 * starts. It shares errno too, but sets it only by failing, which ends the launch anyway.
 */
#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "jail/steps.h"

static struct {
    int namespace; /* stays -1 unless every step succeeded */
    enum step step;
    int cause;
} made = {-1, STEP_NAMESPACES, ECHILD};

static int make_network(void *unused)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    (void)unused;
    if (unshare(CLONE_NEWNET) < 0)
        return made.cause = errno;
    made.step = STEP_NETWORK;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0 ||
        (made.namespace = ioctl(fd, SIOCGSKNS)) < 0)
        return made.cause = errno;
    return close(fd);
}

pid_t begin_network(const struct launch *launch)
{
    static alignas(16) char stack[64 << 10];
    if (launch->plan->grants->spec->host_network)
        return 0;
    pid_t maker =
        must(clone(make_network, stack + sizeof stack, CLONE_VM | CLONE_FILES | SIGCHLD, NULL),
             launch, STEP_SPAWN);
    move_to_another_core(maker);
    return maker;
}

void enter_network(const struct launch *launch, pid_t maker)
{
    if (launch->plan->grants->spec->host_network)
        return;
    must(waitpid(maker, NULL, 0), launch, STEP_NAMESPACES);
    errno = made.cause;
    AUTO_CLOSE namespace = must(made.namespace, launch, made.step);
    must(setns(namespace, CLONE_NEWNET), launch, STEP_NAMESPACES);
}
