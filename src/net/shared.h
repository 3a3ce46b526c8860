/* The memory that the supervisor and the proxy share: its orders, and the tally of what it did. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "net/destination.h"

enum { MOST_DOORS = 64, MOST_TALLIES = 256, MOST_LINKS = 1024 };
enum direction { UP, DOWN };

enum door_kind {
    DOOR_PROXY,     /* in the jail: HTTP and SOCKS5 */
    DOOR_HOST_PORT, /* in the jail: to the same port of the host's loopback */
    DOOR_PUBLISH,   /* on the host's loopback: to the same port of the jail's */
};

struct door {
    enum door_kind kind;
    int port, fd;
};

struct upstream {
    struct destination at;  /* with no name if there is none */
    char credentials[1024]; /* a header line, or empty */
};

struct proxy_orders {
    struct allowlist allowed;
    struct door doors[MOST_DOORS];
    size_t door_count;
    int jail_sockets; /* init answers a request here with a socket of the jail's network */
    int lifeline; /* a byte on it says that the jail has ended; a hang-up, that the supervisor has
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

struct tally {
    char host[256];
    int port;
    enum outcome outcome;
    _Atomic int64_t count, bytes[2];
};

/* The proxy reads hostile bytes, so the supervisor trusts nothing in the tallies. */
struct proxy_shared {
    struct proxy_orders orders;
    _Atomic size_t tally_count;
    _Atomic int over_cap[2];
    _Atomic int jail_ended;
    _Atomic int sending; /* connections that may still hold bytes from the jail */
    _Atomic int
        lost; /* connections that broke with such bytes, too late for the command to notice */
    struct tally tallies[MOST_TALLIES + OUTCOMES];
};
