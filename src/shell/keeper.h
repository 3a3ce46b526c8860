/*
 * Lasting shells. A keeper process supervises one sandbox, whose first job is a bash that waits for
 * commands. Each command is a job of its own. The keeper, not the shell, keeps the deadlines and
 * writes the audit rows.
 */
#pragma once

#include "run/run.h"

/*
 * Runs the sandbox until the shell ends, or has been idle for `idle_ms`. Calls `ready` once the
 * shell takes commands. Fails if it never did, and then `run` says why.
 */
int shell_keep(struct run *run, const struct spec *spec, const char *name, int64_t idle_ms,
               void (*ready)(const struct run *));
