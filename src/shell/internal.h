/* What the keeper's loop and its commands share. */
#pragma once

#include "run/run.h"
#include "shell/fifos.h"
#include "shell/protocol.h"

/* bash's trap for this drops the rest of a command, even one that ignores SIGINT or has set -e. */
enum { INTERRUPT_SIGNAL = 63 };

/* The pipes between the keeper and bash. */
struct bash {
    int input;     /* command lines go in here */
    int statuses;  /* the keeper's end */
    int status_fd; /* bash's number for the other end */
    int leftovers; /* an epoll set of the pipes of commands that have ended */
    pid_t pid;     /* as the jail knows it; 0 until its first prompt */
    unsigned commands_sent;
};

/* One command of the shell. */
struct shell_command {
    bool active, on_terminal;
    int client, sinks[2]; /* its connection, stdout and stderr; or -1 */
    struct spec spec;
    struct fifos fifos;
    struct job job;
    int signals_sent;
    int64_t next_signal_at; /* monotonic microseconds, or NONE */
    const void *arena;      /* the mark that its end releases */
    struct run *run;        /* the shell's own */
};

/* `words` are the request's. If it can't be started, the command is ended at once. */
void command_begin(struct shell_command *command, struct bash *bash, struct run *run,
                   const strings *words);
/* Sends the next of SIGTERM and SIGKILL to the command alone. In the end it stops the sandbox. */
void command_interrupt(struct shell_command *command, const struct bash *bash,
                       enum stop_reason reason);
/* Answers the client, and closes it. */
void command_end(struct shell_command *command, const struct bash *bash, int wait_status);
