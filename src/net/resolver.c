/*
 * Looks names up for the proxy, which then needs no file at all. Each lookup gets a new process:
 * a Landlock rule is on the file itself, and so would not cover a hosts file that is replaced
 * later.
 */
#include <netdb.h>
#include <nss.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/text.h"
#include "confine/confine.h"
#include "confine/landlock.h"
#include "net/connection.h"

#define READABLE                                                                                   \
    "/usr /lib /lib64 /nix/store /etc/hosts /etc/resolv.conf /etc/nsswitch.conf /etc/host.conf "   \
    "/etc/gai.conf /etc/ld.so.cache /run/systemd/resolve"

static int requests = -1; /* each brings a socket that holds a name, and takes its addresses */

static _Noreturn void look_up(int asker)
{
    struct addresses found = {0};
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *list = NULL;
    strings readable = split(READABLE, " ");
    char name[256] = "";
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || landlock_only_read(&readable) < 0 ||
        read(asker, name, sizeof name - 1) <= 0 || getaddrinfo(name, NULL, &wanted, &list) != 0)
        _exit(1);
    for (; list && found.count < MOST_ADDRESSES; list = list->ai_next)
        found.of[found.count++] =
            list->ai_family == AF_INET
                ? address_from_ipv4(&((struct sockaddr_in *)list->ai_addr)->sin_addr)
                : ((struct sockaddr_in6 *)list->ai_addr)->sin6_addr;
    _exit(write_all(asker, &found, sizeof found) < 0);
}

static _Noreturn void resolver_main(int channel)
{
    struct message request;
#ifdef TSJAIL_STATIC /* the host's name service modules are built for its own libc */
    __nss_configure_lookup("hosts", "files dns");
#endif
    signal(SIGCHLD, SIG_IGN);
    for (int fd = 0; fd < 3; fd++)
        dup2(channel, fd);
    if (close_all_except(NULL, 0) < 0 || confine_syscalls("resolver.bpf") < 0)
        _exit(1);
    for (int asker; channel_receive(STDIN_FILENO, &request, &asker, 0) > 0; close(asker))
        if (fork() == 0) {
            for (int fd = 0; fd < 3; fd++) /* or it could answer the lookups of other names */
                close(fd);
            look_up(asker);
        }
    _exit(0);
}

int resolver_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        return -1;
    /* As the supervisor's child, so that it is reaped even where pid 1 reaps nothing. */
    long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        resolver_main(ends[1]);
    close(ends[1]);
    requests = ends[0];
    return pid < 0 ? -1 : 0;
}

struct addresses resolve(const struct destination *to)
{
    struct addresses found = {1, {to->address}};
    if (to->is_address ||
        (channel_ask(requests, to->name, strlen(to->name), &found, sizeof found) &&
         found.count <= MOST_ADDRESSES))
        return found;
    /* Without the resolver every name would fail. The proxy's end ends the jail, with an error. */
    if (poll(&(struct pollfd){.fd = requests}, 1, 0) > 0)
        _exit(1);
    return (struct addresses){0};
}
