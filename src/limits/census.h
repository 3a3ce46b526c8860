/* Measures a jail from outside, through its own /proc, where no cgroup does the counting. */
#pragma once

#include "base/arena.h"
#include <stdbool.h>
#include <stdint.h>

struct census {
    int64_t tasks, cpu_us;
    int64_t memory; /* anonymous and shared memory, swap, and files that live in memory */
};

struct census_site {
    int root;     /* the jail's */
    int segments; /* its /proc/sysvipc/shm, opened inside */
};

/* Returns the jail's /proc, or -1, and fills `pids` with the names of its processes there. */
int list_processes(struct census_site site, strings *pids);

/* Unless `exact`, a page that several processes share counts for each, which is far cheaper. */
struct census take_census(struct census_site site, bool exact);
