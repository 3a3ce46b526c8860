/* The memory that the supervisor and the proxy share: its config, and the counter of what it did.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "net/destination.h"

enum { MOST_LISTENERS = 64, MOST_COUNTERS = 256, MOST_CONNECTIONS = 1024 };
enum direction { UP, DOWN };

enum listener_kind {
    LISTENER_PROXY,     /* in the jail: HTTP and SOCKS5 */
    LISTENER_HOST_PORT, /* in the jail: to the same port of the host's loopback */
    LISTENER_PUBLISH,   /* on the host's loopback: to the same port of the jail's */
};

struct listener {
    enum listener_kind kind;
    int port, fd;
};

struct upstream {
    struct destination at;  /* with no name if there is none */
    char credentials[1024]; /* a header line, or empty */
};

struct proxy_config {
    struct allowlist allowed;
    struct listener listeners[MOST_LISTENERS];
    size_t listener_count;
    int jail_sockets; /* init answers a request here with a socket of the jail's network */
    int control; /* a byte on it says that the jail has ended; a hang-up says that the supervisor
                  * has ended
                  */
    int64_t most_bytes[2];
    bool strip_cookies;
    struct upstream for_http, for_tunnels;
    char no_proxy[2048];
};

enum outcome {
    CONNECTED,
    NOT_ALLOWED,
    NOT_PUBLIC,
    WRONG_SERVER_NAME,
    OVER_CAP,
    TOO_MANY,
    PORT_CLOSED,
    OUTCOMES
};

struct counter {
    char host[256];
    int port;
    enum outcome outcome;
    _Atomic int64_t count, bytes[2];
};

/* The proxy reads hostile bytes, so the supervisor trusts nothing in the counters. */
struct proxy_shared {
    struct proxy_config config;
    _Atomic size_t counter_count;
    _Atomic int over_cap[2];
    _Atomic int jail_ended;
    _Atomic int sending; /* connections that may still hold bytes from the jail */
    _Atomic int
        lost; /* connections that broke with such bytes, too late for the command to notice */
    struct counter counters[MOST_COUNTERS + OUTCOMES];
};
