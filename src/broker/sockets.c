/* Making and binding the jail's sockets. */
#include "broker/sockets.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "broker/lent.h"

enum { TYPE_MASK = 0xf };

/*
 * Threat: sendmsg takes its destination from memory, where no filter sees it. So a datagram socket
 * is shut down for sending, and datagrams.c sends for it.
 */
static int restrict_socket(const struct call *call, int fd, int family, int type)
{
    if (family == AF_NETLINK || (family != AF_UNIX && shares_network(call)))
        return 0;
    if (family != AF_UNIX && tie_to_loopback(fd) < 0)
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
    if (family != AF_UNIX && family != AF_NETLINK && !is_tcp_or_udp && !shares_network(call))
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

result on_bind(const struct call *call)
{
    struct address address;
    int fd = lent_copy(call, (int)call->args[0]);
    if (fd < 0)
        return -EINVAL;
    if (copy_address(call, call->args[1], call->args[2], &address) < 0)
        return -errno;
    if (address.any.sa_family == AF_UNIX && address.local.sun_path[0])
        return bind_path(call, fd, &address);
    /* Threat: a scope moves the socket from loopback to another device, even if bind then fails. */
    if (option_of(fd, SO_DOMAIN) == AF_INET6 && !shares_network(call))
        address.six.sin6_scope_id = 0;
    result outcome = from_errno(bind(fd, &address.any, address.size));
    if (outcome != -EADDRINUSE)
        return outcome;
    lent_sweep(call); /* the broker's copy of a closed socket may hold the port */
    fd = lent_copy(call, (int)call->args[0]);
    return from_errno(bind(fd, &address.any, address.size));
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
