/* Reaches a destination that the allowlist has passed. Nothing else is ever looked up. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/host.h"
#include "net/connection.h"

enum { MOST_ADDRESSES = 64, CONNECT_PATIENCE_S = 10 };

struct addresses {
    size_t count;
    struct in6_addr of[MOST_ADDRESSES];
};

static struct addresses resolve(const struct destination *to)
{
    struct addresses found = {to->is_address, {to->address}};
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *list = NULL;
    if (to->is_address || getaddrinfo(to->name, NULL, &wanted, &list) != 0)
        return found;
    for (const struct addrinfo *entry = list; entry && found.count < MOST_ADDRESSES;
         entry = entry->ai_next)
        found.of[found.count++] =
            entry->ai_family == AF_INET
                ? address_from_ipv4(&((struct sockaddr_in *)entry->ai_addr)->sin_addr)
                : ((struct sockaddr_in6 *)entry->ai_addr)->sin6_addr;
    freeaddrinfo(list);
    return found;
}

static int socket_of_jail(int init, int family)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct message answer;
    int fd = -1;
    pthread_mutex_lock(&turn);
    if (channel_send(init, (struct message){.value = family}, -1, 0) == 0)
        channel_receive(init, &answer, &fd, 0);
    pthread_mutex_unlock(&turn);
    return fd;
}

/* From the jail's network if `init` is given. */
static int connect_to(struct in6_addr address, int port, int init)
{
    struct sockaddr_in6 six = {AF_INET6, htons((uint16_t)port), .sin6_addr = address};
    struct sockaddr_in four = {AF_INET, six.sin6_port, {address.s6_addr32[3]}};
    bool ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    int family = ipv4 ? AF_INET : AF_INET6;
    int fd = init < 0 ? socket(family, SOCK_STREAM, 0) : socket_of_jail(init, family);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_PATIENCE_S, 0},
               sizeof(struct timeval));
    if (connect(fd, ipv4 ? (struct sockaddr *)&four : (struct sockaddr *)&six,
                ipv4 ? sizeof four : sizeof six) < 0)
        close_fd(&fd);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0}, sizeof(struct timeval));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static enum dial_result dial_any(struct connection *conn, const struct addresses *addresses,
                                 int port, int init)
{
    for (size_t i = 0; i < addresses->count; i++)
        if ((conn->from[DOWN].fd = connect_to(addresses->of[i], port, init)) >= 0)
            return DIALLED;
    return DIAL_FAILED;
}

enum dial_result dial_loopback(struct connection *conn)
{
    struct addresses loopback = {2,
                                 {address_from_ipv4((uint8_t[]){127, 0, 0, 1}), in6addr_loopback}};
    return dial_any(conn, &loopback, conn->listener.port,
                    conn->listener.kind == LISTENER_PUBLISH ? conn->shared->config.jail_sockets
                                                            : -1);
}

static bool skips_upstream(const char *no_proxy, const struct destination *to)
{
    for (size_t size; *(no_proxy += strspn(no_proxy, ", ")); no_proxy += size) {
        if (no_proxy[0] == '*' && strchr(", ", no_proxy[1]))
            return true;
        no_proxy += strspn(no_proxy, "*.");
        if (name_within(to->name, no_proxy, size = strcspn(no_proxy, ", ")))
            return true;
    }
    return to->is_address && !address_is_public(to->address);
}

static enum dial_result dial_upstream(struct connection *conn)
{
    const struct upstream *upstream = conn->upstream;
    struct addresses addresses = resolve(&upstream->at);
    struct inbox *reply = &conn->from[DOWN];
    char host[sizeof conn->to.name + 16], request[2048];
    if (dial_any(conn, &addresses, upstream->at.port, -1) != DIALLED)
        return DIAL_FAILED;
    /* After a body of unknown size, the upstream could be sent a request for any other host. */
    if (conn->is_plain_http && conn->body_left >= 0)
        return DIALLED;
    conn->upstream = NULL; /* the tunnel ends at the server itself */
    snprintf(host, sizeof host, strchr(conn->to.name, ':') ? "[%s]:%d" : "%s:%d", conn->to.name,
             conn->to.port);
    snprintf(request, sizeof request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host, host,
             upstream->credentials);
    int size = write_all(reply->fd, request, strlen(request)) < 0
                   ? -1
                   : inbox_read_head(reply, monotonic_us() + 3 * HEAD_PATIENCE_MS * INT64_C(1000));
    if (size < (int)sizeof "HTTP/1.1 200" || reply->bytes[sizeof "HTTP/1.1"] != '2')
        return DIAL_FAILED;
    inbox_drop(reply, (size_t)size);
    return DIALLED;
}

/* Threat: DNS rebinding. The addresses that were checked are dialled, with no second lookup. */
enum dial_result dial_allowed(struct connection *conn)
{
    const struct proxy_config *config = &conn->shared->config;
    const struct upstream *upstream =
        conn->is_plain_http ? &config->for_http : &config->for_tunnels;
    struct addresses found = resolve(&conn->to), admitted = {0};
    for (size_t i = 0; i < found.count; i++)
        if (allowlist_admits_address(&config->allowed, found.of[i], conn->to.port))
            admitted.of[admitted.count++] = found.of[i];
    if (upstream->at.name[0] && !skips_upstream(config->no_proxy, &conn->to))
        conn->upstream = upstream;
    /* An upstream proxy looks the name up again, and could pick any of its addresses. */
    if ((admitted.count < found.count && (!admitted.count || conn->upstream)) ||
        (conn->upstream && found.count == MOST_ADDRESSES))
        return DIAL_NOT_PUBLIC;
    return conn->upstream ? dial_upstream(conn) : dial_any(conn, &admitted, conn->to.port, -1);
}
