/*
 * Everything between clone and exec, and pid 1. This folder only carries out a finished plan:
 * after the clone it allocates nothing and parses nothing. See init.c for the order of things.
 */
#pragma once

#include <signal.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "jail/messages.h"
#include "plan/plan.h"

enum { FIRST_REUSED_PID = 300 }; /* the kernel hands out lower ones only once */

enum { NAME_SERVER = -1 }; /* in place of a TCP port: DNS over UDP */
enum { DNS_PORT = 53 };

enum { LEASE_SIGNAL = SIGURG }; /* see late_file.c; it is ignored by default */

enum { ON_TERMINAL = -2 }; /* in place of a descriptor */

struct resource_limit {
    int resource;
    rlim_t value;
};

/* The jail's first process. */
struct process {
    struct exec_args command;
    int stdio[3]; /* -1 for input means the jail's /dev/null */
    struct winsize window;
    LIST(int) kept_fds; /* passed on under their own numbers */
    bool is_lasting;    /* the jail will run many commands */
    /* If not 0, the process runs no command, but starts one for each job that comes on this socket.
     */
    int job_requests;
    bool is_covered_again; /* the supervisor restores its mounts while it runs */
    bool leaves_files;     /* that the supervisor reads once it has ended */
};

/* What a sandbox adds to its plan: the things that exist only once it starts. */
struct launch {
    const struct plan *plan;
    struct process first;
    int channel;
    LIST(struct resource_limit) rlimits;
    int cgroup_parent; /* or -1; init removes the run's group if the supervisor can't */
    const char *cgroup_name;
    const char *upper, *work; /* the overlay's folders; NULL to make them in memory */
    LIST(int) listen_ports;
    int proxy;           /* or -1; the proxy asks here for sockets of the jail's network */
    const char *pid_max; /* NULL unless that is what holds the process limit */
    bool show_segments;  /* the watchdog needs /proc/sysvipc/shm */

    LIST(int) inherited; /* all that init keeps open */
    cap_t no_capabilities;
};

/* Returns init's pid, or -1 and errno. Init builds the jail at once, and then waits for
 * MESSAGE_SPAWN. */
pid_t jail_start(const struct launch *launch);

/*
 * Hides or protects more paths in a jail that is running. `mount_namespace` and `root` are the
 * jail's. This enters that namespace for good, so call it in a helper. Returns how many of the
 * steps were done, and leaves errno if that is not all.
 */
size_t jail_add_mounts(int mount_namespace, int root, const struct mount *steps, size_t count);

int listen_on_loopback(int port);
int listen_at(int socket, uint32_t address, int port); /* IPv4, in the host's byte order */
