/* One connection through the proxy. Each has its own threads, so a slow one stalls no other. */
#pragma once

#include <pthread.h>

#include "net/shared.h"
#include "net/wire.h"

enum { HEAD_PATIENCE_MS = 10000 };

struct inbox {
    int fd;
    size_t size;
    bool broken;                      /* by an error, not by an orderly end */
    char bytes[MOST_HELLO_BYTES + 1]; /* read, but not yet passed on */
};

struct connection {
    struct proxy_shared *shared;
    struct listener listener;
    struct inbox from[2]; /* by direction: the client's bytes go UP */
    struct destination to;
    struct counter *counter;
    int64_t body_left; /* of a plain request; -1 if its head does not say */
    bool is_tunnel, is_plain_http;
    bool sending;                    /* it is counted in shared->sending */
    const struct upstream *upstream; /* if it goes through one */
};

/* False at the end, when the inbox is full, or past the deadline (which may be NONE). */
bool inbox_fill(struct inbox *inbox, int64_t deadline_us);
void inbox_drop(struct inbox *inbox, size_t size);
int inbox_read_head(struct inbox *inbox, int64_t deadline_us); /* its size, or -1 */

struct counter *counter_for(struct proxy_shared *shared, const struct destination *to,
                            enum outcome outcome);

enum dial_result { DIALLED, DIAL_NOT_PUBLIC, DIAL_FAILED };
/* These set from[DOWN].fd. */
enum dial_result dial_allowed(struct connection *conn);
enum dial_result dial_loopback(struct connection *conn);

bool pass_counted(struct connection *conn, enum direction direction, const char *bytes,
                  size_t size);
void set_sending(struct connection *conn, bool sending);
void relay(struct connection *conn);
void serve(struct connection *conn);
void turn_away(struct connection *conn); /* past MOST_CONNECTIONS; does not wait */
bool start_thread(void *(*run)(void *), void *argument, pthread_t *joinable);
