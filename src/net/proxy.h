/*
 * The run's proxy, as the supervisor holds it. The process starts with the first connection, as a
 * fresh image of this program, so it costs an idle run nothing and holds none of the run's secrets.
 */
#pragma once

#include <sys/types.h>

#include "net/shared.h"
#include "spec/spec.h"

#define PROXY_ARGUMENT "--run-as-proxy"

struct proxy {
    struct proxy_shared *shared; /* NULL if the run has no listeners */
    struct proxy_config *config; /* the supervisor's own copy */
    int pending_fd;           /* readable once a connection waits, until the process has started */
    int init_end;             /* init's end of `config->jail_sockets` */
    int control;              /* our end of `config->control` */
    struct counter *reported; /* the counters as the last result gave them */
    pid_t pid;
};

/* Checks the options, and opens nothing. */
int proxy_plan(struct proxy *proxy, const struct spec *spec, struct error *error);
int proxy_open(struct proxy *proxy, struct error *error);
/* Takes over a socket on which init listens. */
int proxy_add_listener(struct proxy *proxy, int port, int fd);
int proxy_start(struct proxy *proxy, struct error *error);
/*
 * Once the jail has ended: waits for what it sent to arrive, until the deadline or until
 * `interrupt` is readable. Returns whether all of it did.
 */
bool proxy_finish(struct proxy *proxy, int64_t deadline_us, int interrupt);
void proxy_stop(struct proxy *proxy);

/* The proxy's own main. Returns only on failure. */
int proxy_main(struct error *error);
