/* How clients reach a lasting shell's keeper: by a socket in the state folder, which no jail sees.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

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
