/* Limits, priority and affinity, which the kernel lets a process set for any other of its user's.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "broker/caller.h"

static bool is_in_jail(const struct call *call, pid_t pid)
{
    /* Landlock lets the broker signal only itself, init and the jail. */
    return pid > 0 && pid != getpid() && pid != call->init && kill(pid, 0) == 0;
}

result on_process(const struct call *call)
{
    bool by_kind = call->number == SYS_setpriority || call->number == SYS_ioprio_set;
    int one_process = call->number == SYS_setpriority ? PRIO_PROCESS : IOPRIO_WHO_PROCESS;
    pid_t pid = (pid_t)call->args[by_kind];
    /* A process group or a user would take in init, or outsiders. */
    if (by_kind && (int)call->args[0] != one_process)
        return -EPERM;
    if (pid == 0 || is_in_jail(call, pid))
        return CONTINUE;
    return pid > 0 && kill(pid, 0) < 0 && errno == ESRCH ? -ESRCH : -EPERM;
}

pids jail_processes(const struct call *call)
{
    strings names = {0};
    pids found = {0};
    list_folder(AT_FDCWD, "/proc", &names);
    FOR_EACH(name, &names) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        if (is_in_jail(call, pid))
            APPEND(&found, pid);
    }
    return found;
}
