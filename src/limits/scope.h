/* Asks systemd for a delegated cgroup, through the tsjail-scope helper. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Has systemd move this process, and no other, into a new scope that is delegated to it. */
int scope_enter(const char *label, struct error *error);
/* Whether a cgroup's path is that of such a scope. */
bool scope_is_ours(const char *group);
