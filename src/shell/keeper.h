#pragma once

#include "shell/protocol.h"

/* One command in the shell. For its duration it stands in the run's result and streams. */
struct job {
    bool active, on_terminal;
    int client, sinks[2];
    unsigned number;
    struct spec spec;
    enum stop_reason stop_reason;
    int signals_sent;
    const void *arena;
};

struct keeper {
    struct tenant tenant; /* first, so that a run's tenant is its keeper */
    struct run *run;
    const struct spec *job_defaults, *jail_spec;
    const char *name;
    int64_t idle_ms;
    void (*ready)(const struct run *);

    int listener, orders, statuses, output[2];
    int shell_fds[3]; /* the shell's own numbers for stdout, stderr and statuses */
    pid_t shell_group;
    int stopper; /* the client that asked for the end, or -1 */

    struct result jail_result;
    struct job job;
    struct stream screen; /* the terminal, and what background jobs print between commands */
};

void keeper_watch(const struct keeper *keeper, int fd, bool on);
void keeper_rest(struct keeper *keeper); /* restarts the wait for expiry */

/* Takes over the client and its sinks, whether it succeeds or not. */
void job_begin(struct keeper *keeper, const strings *words, bool on_terminal, int client,
               const int sinks[2]);
void job_end(struct keeper *keeper, int wait_status);
/* Sends the next of SIGTERM and SIGKILL to the command alone; in the end, stops the whole jail. */
void job_interrupt(struct keeper *keeper, enum stop_reason reason);
