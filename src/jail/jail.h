/*
 * Everything between clone and exec, and pid 1. This folder only carries out a finished plan:
 * after the clone it allocates nothing and parses nothing. See init.c for the order of things.
 */
#pragma once

#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "jail/channel.h"
#include "plan/plan.h"

enum { FIRST_REUSED_PID = 300 }; /* the kernel hands out lower ones only once */

enum { ON_TERMINAL = -2 }; /* in place of a descriptor */

struct resource_limit {
    int resource;
    rlim_t value;
};

/* What a run adds to its plan. */
struct launch {
    const struct plan *plan;
    int channel;
    int stdio[3]; /* -1 for input means the jail's /dev/null */
    struct winsize window;
    LIST(struct resource_limit) rlimits;
    int cgroup_parent; /* or -1; init removes the run's group if the supervisor can't */
    const char *cgroup_name;
    const char *upper, *work; /* the overlay's folders; NULL to make them in memory */
    LIST(int) listen_ports;
    int proxy;           /* or -1; it asks here for sockets */
    const char *pid_max; /* NULL unless that is what holds the process limit */
    bool show_segments;  /* for the watchdog */

    LIST(int) inherited; /* what init keeps open, besides the above */

    /* Filled by jail_start. */
    cap_t no_capabilities;
};

/* Returns init's pid, or -1 and errno. The jail is built at once, and then waits for orders. */
pid_t jail_start(struct launch *launch);

int listen_on_loopback(int port);
/* For tsjail's own helper process. Succeeds, doing nothing, where the kernel has no Landlock. */
int landlock_only_read(const char *const *paths);

/* main's own argv, which init blanks because /proc/1/cmdline shows it. */
void jail_note_arguments(char **argv);
