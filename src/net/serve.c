/* Reads what a client asks for, and grants or refuses it. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "net/link.h"

enum { SOCKS_VERSION = 5, LINGER_US = 200000 };

struct tally *tally_for(struct proxy_shared *shared, const struct destination *to,
                        enum outcome outcome)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    bool full = shared->tally_count >= MOST_TALLIES;
    struct tally *tally = shared->tallies, *end = tally + shared->tally_count;
    while (tally < end &&
           (tally->outcome != outcome ||
            (tally->port && (tally->port != to->port || strcmp(tally->host, to->name) != 0))))
        tally++;
    if (tally == end) {
        snprintf(tally->host, sizeof tally->host, "%s", full ? "(others)" : to->name);
        tally->port = full ? 0 : to->port;
        tally->outcome = outcome;
        shared->tally_count++;
    }
    tally->count++;
    pthread_mutex_unlock(&turn);
    return tally;
}

static enum dial_result open_destination(struct link *link, enum outcome *outcome)
{
    bool allowed = allowlist_has(&link->shared->orders.allowed, &link->to);
    enum dial_result result = allowed ? dial_allowed(link) : DIAL_FAILED;
    *outcome = !allowed ? NOT_ALLOWED : result == DIAL_NOT_PUBLIC ? NOT_PUBLIC : CONNECTED;
    link->tally = tally_for(link->shared, &link->to, *outcome);
    return result;
}

static void send_refusal(const struct link *link, const char *status, const char *body)
{
    dprintf(link->from[UP].fd,
            "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\nConnection: "
            "close\r\n\r\n%s",
            status, strlen(body), body);
    shutdown(link->from[UP].fd, SHUT_WR);
}

/* Closing with bytes unread would reset the connection, and the client might miss the answer. */
static void refuse(struct link *link, const char *status, const char *body)
{
    struct inbox *client = &link->from[UP];
    send_refusal(link, status, body);
    int64_t deadline = monotonic_us() + LINGER_US;
    do
        client->size = 0;
    while (monotonic_us() < deadline && inbox_fill(client, deadline));
}

static void refuse_destination(struct link *link, enum outcome outcome)
{
    const struct destination *to = &link->to;
    char body[1024];
    if (outcome == NOT_ALLOWED)
        snprintf(body, sizeof body, "tsjail: this host is not allowed: add --allow-host %s:%d\n",
                 to->name, to->port);
    else if (outcome == NOT_PUBLIC)
        snprintf(body, sizeof body,
                 "tsjail: %s has a private address: add --allow-host ADDRESS:%d too\n", to->name,
                 to->port);
    else
        snprintf(body, sizeof body, "tsjail: %s:%d is allowed, but could not be reached\n",
                 to->name, to->port);
    refuse(link, outcome == CONNECTED ? "502 Bad Gateway" : "403 Forbidden", body);
}

static bool open_http(struct link *link, int64_t deadline)
{
    static const char granted[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    struct inbox *client = &link->from[UP];
    struct http_request request;
    enum outcome outcome;
    char head[MOST_HEAD_BYTES + REWRITE_ROOM];
    int size = inbox_read_head(client, deadline);
    if (size < 0 || !http_parse_request(client->bytes, (size_t)size, &request)) {
        refuse(
            link, "400 Bad Request",
            "tsjail: this is a proxy, and that was no proxy request of at most 16K within 10 s\n");
        return false;
    }
    link->to = request.destination;
    link->is_tunnel = request.is_connect;
    link->is_plain_http = !request.is_connect;
    link->body_left = http_body_size(client->bytes, (size_t)size);
    if (open_destination(link, &outcome) != DIALLED) {
        refuse_destination(link, outcome);
        return false;
    }
    bool sent = link->is_tunnel
                    ? write_all(client->fd, granted, strlen(granted)) == 0
                    : pass_counted(link, UP, head,
                                   http_rewrite_request(
                                       client->bytes, (size_t)size, &request,
                                       link->upstream ? link->upstream->credentials : NULL, head));
    inbox_drop(client, (size_t)size);
    return sent;
}

static bool open_socks(struct link *link, int64_t deadline)
{
    enum { GRANTED, FAILED, FORBIDDEN, UNREACHABLE = 4 };
    struct inbox *client = &link->from[UP];
    enum outcome outcome = CONNECTED;
    int size;
    while ((size = socks_parse_greeting(client->bytes, client->size)) == WIRE_INCOMPLETE &&
           inbox_fill(client, deadline))
        continue;
    if (write_all(client->fd, size > 0 ? "\5\0" : "\5\xff", 2) < 0 || size <= 0)
        return false;
    inbox_drop(client, (size_t)size);
    while ((size = socks_parse_request(client->bytes, client->size, &link->to)) ==
               WIRE_INCOMPLETE &&
           inbox_fill(client, deadline))
        continue;
    link->is_tunnel = true;
    bool open = size > 0 && open_destination(link, &outcome) == DIALLED;
    const char reply[10] = {SOCKS_VERSION,
                            (char)(open                   ? GRANTED
                                   : size <= 0            ? FAILED
                                   : outcome == CONNECTED ? UNREACHABLE
                                                          : FORBIDDEN),
                            0, 1};
    inbox_drop(client, open ? (size_t)size : 0);
    return write_all(client->fd, reply, sizeof reply) == 0 && open;
}

static void name_door(struct link *link)
{
    static const char *const names[] = {
        [DOOR_PROXY] = "(proxy)", [DOOR_HOST_PORT] = "localhost", [DOOR_PUBLISH] = "(published)"};
    link->to.port = link->door.port;
    snprintf(link->to.name, sizeof link->to.name, "%s", names[link->door.kind]);
}

void turn_away(struct link *link)
{
    name_door(link);
    tally_for(link->shared, &link->to, TOO_MANY);
    if (link->door.kind == DOOR_PROXY)
        send_refusal(link, "503 Service Unavailable", "tsjail: too many connections are open\n");
}

static bool open_link(struct link *link)
{
    int64_t deadline = monotonic_us() + HEAD_PATIENCE_MS * INT64_C(1000);
    if (link->door.kind != DOOR_PROXY) {
        name_door(link);
        bool dialled = dial_loopback(link) == DIALLED;
        link->tally =
            tally_for(link->shared, &link->to,
                      dialled || link->door.kind == DOOR_PUBLISH ? CONNECTED : PORT_CLOSED);
        return dialled;
    }
    inbox_fill(&link->from[UP], deadline);
    return link->from[UP].bytes[0] == SOCKS_VERSION ? open_socks(link, deadline)
                                                    : open_http(link, deadline);
}

void serve(struct link *link)
{
    if (open_link(link))
        relay(link);
}
