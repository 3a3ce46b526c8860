/* The jail's datagram sockets can't send (see sockets.c), so the broker sends in their name. */
#include <errno.h>

#include "base/file.h"
#include "base/units.h"
#include "broker/lent.h"
#include "broker/sockets.h"

enum { MOST_BYTES = 256 * KIB, UNUSED_PORT = 1 };

/* The broker's copy keeps that port from passing to the host meanwhile. */
static bool is_jails_port(const struct address *to)
{
    size_t count;
    const struct loan *all = loans(&count);
    for (size_t i = 0; i < count; i++) {
        struct binding binding = binding_of(all[i].copy);
        if (binding_takes(&binding, to) && option_of(all[i].copy, SO_TYPE) == SOCK_DGRAM)
            return true;
    }
    return false;
}

static int let_share(int fd, int on)
{
    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

/* Gives `twin` the address of `original`, so that a reply finds that. It gets a peer that never
 * sends, so that it takes no datagram itself. */
static int take_same_port(int twin, int original, struct address nobody)
{
    struct address own;
    nobody.four.sin_port = htons(UNUSED_PORT);
    if (own_address(original, &own) < 0 ||
        (!own.four.sin_port &&
         (bind(original, &own.any, own.size) < 0 || own_address(original, &own) < 0)))
        return -1;
    bool failed = tie_to_loopback(twin) < 0 || let_share(original, 1) < 0 ||
                  let_share(twin, 1) < 0 || bind(twin, &own.any, own.size) < 0 ||
                  connect(twin, &nobody.any, nobody.size) < 0;
    return let_share(original, 0) < 0 || failed ? -1 : 0;
}

static result send_for(const struct call *call, int fd, const struct address *to)
{
    size_t size = call->args[2];
    if (size > MOST_BYTES)
        return -EMSGSIZE;
    void *bytes = arena_alloc(size + 1);
    int family = option_of(fd, SO_DOMAIN);
    AUTO_CLOSE twin = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (twin < 0 || copy_in(call, call->args[1], bytes, size) < 0 ||
        (family != AF_UNIX && take_same_port(twin, fd, *to) < 0))
        return -errno;
    return from_errno(sendto(twin, bytes, size, 0, &to->any, to->size));
}

result on_sendto(const struct call *call)
{
    struct address to;
    AUTO_CLOSE pinned = -1;
    int fd = lent_copy(call, (int)call->args[0]);
    int family = option_of(fd, SO_DOMAIN);
    if (fd < 0 || option_of(fd, SO_TYPE) != SOCK_DGRAM || family == AF_NETLINK ||
        (family != AF_UNIX && shares_network(call)))
        return CONTINUE;
    if (copy_address(call, call->args[4], call->args[5], &to) < 0)
        return -errno;
    if ((to.any.sa_family == AF_UNIX) != (family == AF_UNIX))
        return -EAFNOSUPPORT;
    result refusal = pin_destination(call, &to, &pinned);
    if (refusal)
        return refusal;
    return to.any.sa_family == AF_UNIX || is_jails_port(&to) ? send_for(call, fd, &to)
                                                             : -ECONNREFUSED;
}

/* Such a pair could send to any other address too. SOCK_SEQPACKET can't, and keeps messages whole.
 */
result on_datagram_pair(const struct call *call)
{
    int flags = (int)call->args[1] & (SOCK_NONBLOCK | SOCK_CLOEXEC), ends[2], numbers[2];
    if (socketpair((int)call->args[0], SOCK_SEQPACKET | flags, (int)call->args[2], ends) < 0)
        return -errno;
    for (int i = 0; i < 2; i++) {
        numbers[i] = (int)give_fd(call, ends[i], flags & SOCK_CLOEXEC);
        close_fd(&ends[i]);
    }
    if (numbers[0] < 0 || numbers[1] < 0)
        return -EMFILE;
    return from_errno(copy_out(call, call->args[3], numbers, sizeof numbers));
}
