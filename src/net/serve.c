/* Reads what a client asks for, and grants or refuses it. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "net/connection.h"

enum { SOCKS_VERSION = 5, LINGER_US = 200000 };

struct counter *counter_for(struct proxy_shared *shared, const struct destination *to,
                            enum outcome outcome)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    bool full = shared->counter_count >= MOST_COUNTERS;
    struct counter *counter = shared->counters, *end = counter + shared->counter_count;
    while (counter < end &&
           (counter->outcome != outcome ||
            (counter->port && (counter->port != to->port || strcmp(counter->host, to->name) != 0))))
        counter++;
    if (counter == end) {
        snprintf(counter->host, sizeof counter->host, "%s", full ? "(others)" : to->name);
        counter->port = full ? 0 : to->port;
        counter->outcome = outcome;
        shared->counter_count++;
    }
    counter->count++;
    pthread_mutex_unlock(&turn);
    return counter;
}

static enum dial_result open_destination(struct connection *conn, enum outcome *outcome)
{
    bool allowed = allowlist_has(&conn->shared->config.allowed, &conn->to);
    enum dial_result result = allowed ? dial_allowed(conn) : DIAL_FAILED;
    *outcome = !allowed ? NOT_ALLOWED : result == DIAL_NOT_PUBLIC ? NOT_PUBLIC : CONNECTED;
    conn->counter = counter_for(conn->shared, &conn->to, *outcome);
    return result;
}

static void send_refusal(const struct connection *conn, const char *status, const char *body)
{
    dprintf(conn->from[UP].fd,
            "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\nConnection: "
            "close\r\n\r\n%s",
            status, strlen(body), body);
    shutdown(conn->from[UP].fd, SHUT_WR);
}

/* Closing with bytes unread would reset the connection, and the client might miss the answer. */
static void refuse(struct connection *conn, const char *status, const char *body)
{
    struct inbox *client = &conn->from[UP];
    send_refusal(conn, status, body);
    int64_t deadline = monotonic_us() + LINGER_US;
    do
        client->size = 0;
    while (monotonic_us() < deadline && inbox_fill(client, deadline));
}

static void refuse_destination(struct connection *conn, enum outcome outcome)
{
    const struct destination *to = &conn->to;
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
    refuse(conn, outcome == CONNECTED ? "502 Bad Gateway" : "403 Forbidden", body);
}

static bool open_http(struct connection *conn, int64_t deadline)
{
    static const char granted[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    struct inbox *client = &conn->from[UP];
    struct http_request request;
    enum outcome outcome;
    char head[MOST_HEAD_BYTES + REWRITE_ROOM];
    int size = inbox_read_head(client, deadline);
    if (size < 0 || !http_parse_request(client->bytes, (size_t)size, &request)) {
        refuse(
            conn, "400 Bad Request",
            "tsjail: this is a proxy, and that was no proxy request of at most 16K within 10 s\n");
        return false;
    }
    conn->to = request.destination;
    conn->is_tunnel = request.is_connect;
    conn->is_plain_http = !request.is_connect;
    conn->body_left = http_body_size(client->bytes, (size_t)size);
    if (open_destination(conn, &outcome) != DIALLED) {
        refuse_destination(conn, outcome);
        return false;
    }
    bool sent = conn->is_tunnel
                    ? write_all(client->fd, granted, strlen(granted)) == 0
                    : pass_counted(conn, UP, head,
                                   http_rewrite_request(
                                       client->bytes, (size_t)size, &request,
                                       conn->upstream ? conn->upstream->credentials : NULL, head));
    inbox_drop(client, (size_t)size);
    return sent;
}

static bool open_socks(struct connection *conn, int64_t deadline)
{
    enum { GRANTED, FAILED, FORBIDDEN, UNREACHABLE = 4 };
    struct inbox *client = &conn->from[UP];
    enum outcome outcome = CONNECTED;
    int size;
    while ((size = socks_parse_greeting(client->bytes, client->size)) == WIRE_INCOMPLETE &&
           inbox_fill(client, deadline))
        continue;
    if (write_all(client->fd, size > 0 ? "\5\0" : "\5\xff", 2) < 0 || size <= 0)
        return false;
    inbox_drop(client, (size_t)size);
    while ((size = socks_parse_request(client->bytes, client->size, &conn->to)) ==
               WIRE_INCOMPLETE &&
           inbox_fill(client, deadline))
        continue;
    conn->is_tunnel = true;
    bool open = size > 0 && open_destination(conn, &outcome) == DIALLED;
    const char reply[10] = {SOCKS_VERSION,
                            (char)(open                   ? GRANTED
                                   : size <= 0            ? FAILED
                                   : outcome == CONNECTED ? UNREACHABLE
                                                          : FORBIDDEN),
                            0, 1};
    inbox_drop(client, open ? (size_t)size : 0);
    return write_all(client->fd, reply, sizeof reply) == 0 && open;
}

static void name_listener(struct connection *conn)
{
    static const char *const names[] = {[LISTENER_PROXY] = "(proxy)",
                                        [LISTENER_HOST_PORT] = "localhost",
                                        [LISTENER_PUBLISH] = "(published)"};
    conn->to.port = conn->listener.port;
    snprintf(conn->to.name, sizeof conn->to.name, "%s", names[conn->listener.kind]);
}

void turn_away(struct connection *conn)
{
    name_listener(conn);
    counter_for(conn->shared, &conn->to, TOO_MANY);
    if (conn->listener.kind == LISTENER_PROXY)
        send_refusal(conn, "503 Service Unavailable", "tsjail: too many connections are open\n");
}

static bool open_connection(struct connection *conn)
{
    int64_t deadline = monotonic_us() + HEAD_PATIENCE_MS * INT64_C(1000);
    if (conn->listener.kind != LISTENER_PROXY) {
        name_listener(conn);
        bool dialled = dial_loopback(conn) == DIALLED;
        conn->counter = counter_for(
            conn->shared, &conn->to,
            dialled || conn->listener.kind == LISTENER_PUBLISH ? CONNECTED : PORT_CLOSED);
        return dialled;
    }
    inbox_fill(&conn->from[UP], deadline);
    return conn->from[UP].bytes[0] == SOCKS_VERSION ? open_socks(conn, deadline)
                                                    : open_http(conn, deadline);
}

void serve(struct connection *conn)
{
    if (open_connection(conn))
        relay(conn);
}
