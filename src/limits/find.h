/* Finds a cgroup in which a run may make its own. */
#pragma once

#include "limits/cgroup.h"

/* Finds a delegated folder with no help from the user. The error says why there is none. */
int cgroup_find(struct cgroup_home *home, const char *run_id, struct error *error);
