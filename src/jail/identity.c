/* Who the jail is: its ids, its other namespaces, and the privileges that it gives up. */
#include <errno.h>
#include <fcntl.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "jail/steps.h"

#define HOSTNAME "tsjail"

void map_ids(const struct launch *launch)
{
    /* Threat: the command drops a group, to read a file whose mode shuts that group out. */
    must(write_file_at(AT_FDCWD, "/proc/self/setgroups", "deny"), launch, STEP_ID_MAPS);
    must(write_file_at(AT_FDCWD, "/proc/self/uid_map", launch->plan->uid_map), launch,
         STEP_ID_MAPS);
    must(write_file_at(AT_FDCWD, "/proc/self/gid_map", launch->plan->gid_map), launch,
         STEP_ID_MAPS);
}

/* These are made here and not in the clone, so that the supervisor does not wait for them. */
void enter_namespaces(const struct launch *launch)
{
    must(unshare(CLONE_NEWIPC | CLONE_NEWUTS), launch, STEP_NAMESPACES);
    must(sethostname(HOSTNAME, sizeof HOSTNAME - 1), launch, STEP_NAMESPACES);
}

/* Skipping the low pids leaves exactly pid_max - FIRST_REUSED_PID of them. */
void set_pid_max(const struct launch *launch)
{
    if (!launch->pid_max)
        return;
    must(write_file_at(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", "300"), launch, STEP_LIMITS);
    must(write_file_at(AT_FDCWD, "/proc/sys/kernel/pid_max", launch->pid_max), launch, STEP_LIMITS);
}

static bool has_capability(cap_value_t capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[2];
    return syscall(SYS_capget, &header, held) == 0 && held[0].effective >> capability & 1;
}

/*
 * Threat: the command gets capabilities back by exec, as uid 0 or through a setuid file.
 * no_new_privs prevents both. The other two steps back it up, and need CAP_SETPCAP, which only a
 * user namespace always gives.
 */
void forbid_new_privileges(const struct launch *launch)
{
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), launch, STEP_CAPABILITIES);
    if (plan_is_landlock(launch->plan) && !has_capability(CAP_SETPCAP))
        return;
    must(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED), launch, STEP_CAPABILITIES);
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        must(cap_drop_bound(capability), launch, STEP_CAPABILITIES);
}

/* Threat: with a capability in its user namespace, the command could undo the mounts. */
void drop_capabilities(const struct launch *launch)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[2];
    must(cap_set_proc(launch->no_capabilities), launch, STEP_CAPABILITIES);
    must((int)syscall(SYS_capget, &header, held), launch, STEP_CAPABILITIES);
    errno = EPERM;
    if (held[0].permitted | held[1].permitted | held[0].inheritable | held[1].inheritable)
        abort_launch(launch, STEP_CAPABILITIES, 0);
}
