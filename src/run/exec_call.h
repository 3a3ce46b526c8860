/* Reads what a jailed process is asking to start. */
#pragma once

#include "plan/plan.h"
#include "policy/rules.h"

typedef LIST(struct command) commands;

/*
 * Returns 0, or the errno to fail the call with. A script has `interpreters`.
 * A program that is only a descriptor, such as a memfd, comes back with no `real`.
 */
int read_exec_call(const struct plan *plan, const struct seccomp_notif *request,
                   struct command *command, commands *interpreters);

/* The same for a command of the plan, as the host sees its files. */
struct command command_from_host(const struct plan *plan, strings argv);
commands interpreters_from_host(const struct plan *plan, const struct command *script);
const char *interpreter_of(const char *path); /* from its #! line, or NULL */
