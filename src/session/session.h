/*
 * --persist: runs with one session and workspace share a jail. A keeper process holds that jail,
 * and runs no command itself. Each run stays its own command's supervisor, with its own grants,
 * syscall filter, streams and audit row, and gets from the keeper only a place to start it.
 */
#pragma once

#include "run/run.h"

/* In place of run_prepare. Starts the session's keeper if there is none. */
int session_join(struct run *run);
/* In place of run_execute. */
void session_execute(struct run *run);

struct session {
    const char *name, *workspace, *started, *isolation;
    int commands;   /* that run now */
    int background; /* ended commands whose processes go on */
    const char *key;
};

typedef LIST(struct session) sessions;

sessions session_list(void);
/* What background processes have printed, masked. `only_new` leaves out what was last read so. */
int session_output(const struct session *session, bool only_new, struct buffer *text,
                   struct error *error);
/* Returns when its jail is gone, with the paths for CHANGED_IN_BACKGROUND. */
strings session_stop(const struct session *session);
