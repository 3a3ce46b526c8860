/*
 * Lasting shells. A keeper process supervises one jail, in which bash waits for orders. Clients
 * reach the keeper by a socket in the state folder, which no jail sees. The keeper, not the shell,
 * keeps the deadlines and writes the audit rows.
 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "run/run.h"

enum { SHELL_MOST_TEXT = 128 << 10 };

/* What is left for the client to print. */
struct shell_reply {
    int exit_status;
    struct buffer text[2];
    strings lines; /* tsjail's own */
};

/* `words` are the action, its text, and then OPTION=VALUE. Output goes to our stdout and stderr. */
int shell_request(const char *name, const strings *words, struct shell_reply *reply,
                  struct error *error);
strings shell_names(void);

/* Returns the socket, unless a shell of that name is running. */
int shell_listen(const char *name, struct error *error);
void shell_unlisten(const char *name);
/* Returns the connection, or -1. Fills `sinks` with the client's stdout and stderr. */
int shell_accept(int listener, strings *words, int sinks[2]);
void shell_answer(int connection, struct shell_reply *reply);

/* Runs the jail until the shell ends. Calls `ready` once the shell takes orders. */
int shell_keep(struct run *run, struct spec *spec, const char *name, int64_t idle_ms,
               void (*ready)(const struct run *));
