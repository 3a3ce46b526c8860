/* Making, binding and connecting the jail's sockets. */
#include "broker/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "broker/lent.h"

enum { TYPE_MASK = 0xf, PATIENCE_US = 500000 };

static bool shares_network(const struct call *call)
{
    return call->plan->grants->spec->host_network;
}

/*
 * A unix socket passes its mode to the file that bind makes. The sticky bit there tells the jail's
 * sockets from the host's, and chmod in the jail can't change it.
 *
 * Threat: sendmsg takes its destination from memory, where no filter sees it. So a datagram socket
 * is shut down for sending, and datagrams.c sends for it.
 */
static int restrict_socket(const struct call *call, int fd, int family, int type)
{
    if (family != AF_UNIX && shares_network(call))
        return 0;
    if ((family == AF_UNIX ? fchmod(fd, S_ISVTX | ACCESSPERMS) : tie_to_loopback(fd)) < 0)
        return -1;
    /* For a socket with no peer, UDP reports an error and does it anyway. */
    return type == SOCK_STREAM || type == SOCK_SEQPACKET || shutdown(fd, SHUT_WR) == 0 ||
                   errno == ENOTCONN
               ? 0
               : -1;
}

result on_socket(const struct call *call)
{
    int family = (int)call->args[0], flags = (int)call->args[1], protocol = (int)call->args[2];
    int type = flags & TYPE_MASK;
    bool is_tcp_or_udp = (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
                         (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
    if (family != AF_UNIX && !is_tcp_or_udp && !shares_network(call))
        return -EPROTONOSUPPORT;
    int fd = socket(family, flags | SOCK_CLOEXEC, protocol);
    if (fd >= 0 && restrict_socket(call, fd, family, type) < 0)
        close_fd(&fd);
    return lend_socket_to(call, fd, flags & SOCK_CLOEXEC);
}

/* For UDP the option would let a socket share a port with the host's, so there it is ignored. */
result on_reuse_address(const struct call *call)
{
    int fd = lent_copy(call, (int)call->args[0]), on;
    if (fd < 0 || option_of(fd, SO_TYPE) != SOCK_STREAM)
        return 0;
    return copy_in(call, call->args[3], &on, sizeof on) < 0
               ? -errno
               : from_errno(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
}

/* Any bind is safe. It comes here because the broker's copy of a closed socket may hold the port.
 */
result on_bind(const struct call *call)
{
    struct address address;
    int fd = lent_copy(call, (int)call->args[0]);
    if (fd < 0 || copy_address(call, call->args[1], call->args[2], &address) < 0 ||
        (address.any.sa_family == AF_UNIX && address.local.sun_path[0]))
        return CONTINUE;
    result outcome = from_errno(bind(fd, &address.any, address.size));
    if (outcome != -EADDRINUSE)
        return outcome;
    lent_sweep(call);
    return CONTINUE;
}

/* The backlog is always the largest, since a connect that it delays holds up the broker. */
result on_listen(const struct call *call)
{
    int fd = lent_copy(call, (int)call->args[0]);
    if (fd < 0)
        return server_is_known(identity_of(call->pid, (int)call->args[0])) ? 0 : -EINVAL;
    if (listen(fd, INT_MAX) < 0)
        return -errno;
    result outcome = from_errno(server_add(fd, 0));
    lent_release(fd);
    return outcome;
}

static result connect_briefly(int fd, const struct address *to)
{
    struct timeval patience = {0, PATIENCE_US};
    setitimer(ITIMER_REAL, &(struct itimerval){patience, patience}, NULL);
    result outcome = from_errno(connect(fd, &to->any, to->size));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return outcome;
}

/*
 * Threat: the jail closes its server while a connection is pending, and a retry reaches a server
 * that the host then starts on that port. So none is left pending.
 */
static result connect_to_server(int fd, struct address *to)
{
    if (!server_at(to))
        return -ECONNREFUSED;
    result outcome = connect_briefly(fd, to);
    if (outcome < 0 && outcome != -EINPROGRESS && outcome != -EINTR)
        return outcome;
    bool done = outcome == 0 || wait_until(fd, POLLOUT, monotonic_us() + PATIENCE_US, -1);
    if (done)
        return outcome == -EINTR ? connect_briefly(fd, to) : outcome;
    shutdown(fd, SHUT_RDWR);
    return -ETIMEDOUT;
}

/* A far host can take minutes to answer, so a child waits for it. */
static result connect_in_background(const struct call *call, int fd, const struct address *to)
{
    pid_t pid = fork();
    if (pid == 0) {
        close_all_except((int[]){fd, call->listener}, 2);
        answer_call(call, from_errno(connect(fd, &to->any, to->size)));
        _exit(0);
    }
    return pid < 0 ? -EAGAIN : ANSWERED;
}

static result connect_copy(const struct call *call, int fd, struct address *to, bool is_datagram)
{
    AUTO_CLOSE pinned = -1;
    result refusal = to->any.sa_family == AF_UNSPEC ? 0 : pin_destination(call, to, &pinned);
    if (refusal)
        return refusal;
    if (!is_datagram && to->any.sa_family != AF_UNIX && to->any.sa_family != AF_UNSPEC) {
        if (!shares_network(call))
            return connect_to_server(fd, to);
        if (!(fcntl(fd, F_GETFL) & O_NONBLOCK))
            return connect_in_background(call, fd, to);
    }
    result outcome = connect_briefly(fd, to);
    return outcome == -EPERM && !shares_network(call) ? -ECONNREFUSED
           : outcome == -EINTR                        ? -EAGAIN
                                                      : outcome;
}

result on_connect(const struct call *call)
{
    struct address to;
    int fd = lent_copy(call, (int)call->args[0]);
    if (fd < 0)
        return identity_of(call->pid, (int)call->args[0]) ? -EISCONN : -ENOTSOCK;
    if (copy_address(call, call->args[1], call->args[2], &to) < 0)
        return -errno;
    bool is_datagram = option_of(fd, SO_TYPE) == SOCK_DGRAM;
    result outcome = connect_copy(call, fd, &to, is_datagram);
    if (!is_datagram && to.any.sa_family != AF_UNSPEC &&
        (outcome == 0 || outcome == -EINPROGRESS || outcome == ANSWERED))
        lent_release(fd);
    return outcome;
}
