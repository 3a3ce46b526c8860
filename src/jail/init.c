/*
 * How a jail starts with namespaces. broker/broker.c has the other way, which ends in run_command
 * too.
 *
 * The supervisor clones init into new user, pid and mount namespaces. There init holds every
 * capability, but only over things that those namespaces own. It uses them to make the other
 * namespaces and a root. Then it spawns the command's process, which confines itself and waits
 * (command.c). Both drop every capability. Meanwhile the supervisor makes the cgroup and writes the
 * audit row; if either fails, START never comes and nothing runs.
 *
 * Init stays as pid 1 (reaper.c). It is outside the cgroup, so the OOM killer spares it, and not
 * dumpable, so the command can't read it or use its descriptors. It confines itself too, and erases
 * its copy of the supervisor's memory. When it exits, the kernel kills all the rest.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "confine/memory.h"
#include "jail/steps.h"

void abort_launch(const struct launch *launch, enum step step, int detail)
{
    struct message failure = {MESSAGE_FAILED, step, detail, .value = errno};
    channel_send(launch->channel, failure, -1, 0);
    leave(launch);
}

bool keep_off_this_core(pid_t pid, cpu_set_t *allowed)
{
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof *allowed, allowed) < 0)
        return false;
    cpu_set_t others = *allowed;
    CPU_CLR(here, &others);
    return sched_setaffinity(pid, sizeof others, &others) == 0;
}

/* Some schedulers queue a child behind its parent, and the two would then take turns. */
void move_to_another_core(pid_t pid)
{
    cpu_set_t allowed;
    if (keep_off_this_core(pid, &allowed))
        sched_setaffinity(pid, sizeof allowed, &allowed);
}

/* Threat: an inherited descriptor gives the command a file, folder or socket outside the jail. */
static void keep_only_own_descriptors(const struct launch *launch)
{
    for (int fd = 0; fd < 3; fd++)
        if (launch->first.stdio[fd] >= 0)
            must(dup2(launch->first.stdio[fd], fd), launch, STEP_DESCRIPTORS);
    must(close_all_except(launch->inherited.items, launch->inherited.count), launch,
         STEP_DESCRIPTORS);
}

/* Threat: through a descriptor of the host's /dev/null, a root command could chmod it. So this
 * opens the jail's. */
static void use_null_input(const struct launch *launch)
{
    int null = must(open("/dev/null", O_RDONLY | O_CLOEXEC), launch, STEP_DESCRIPTORS);
    must(dup2(null, 0), launch, STEP_DESCRIPTORS);
    close(null);
}

/* Threat: the command types into the caller's terminal with TIOCSTI. So this starts a new session.
 * It also resets all signals. Returns a descriptor for SIGCHLD. */
static int start_session(const struct launch *launch)
{
    sigset_t children;
    must(setsid(), launch, STEP_SESSION);
    /* When the supervisor dies, init sees its socket close and ends the jail. This signal wakes
     * init if it was stopped. */
    must(prctl(PR_SET_PDEATHSIG, SIGCONT), launch, STEP_SESSION);
    /* Not through libc, which won't touch the two signals that it reserves. */
    static const uint64_t default_action[4];
    for (int number = 1; number < NSIG; number++)
        if (number != SIGKILL && number != SIGSTOP)
            must((int)syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8), launch,
                 STEP_SESSION);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    must(sigprocmask(SIG_SETMASK, &children, NULL), launch, STEP_SESSION);
    return must(signalfd(-1, &children, SFD_CLOEXEC), launch, STEP_SESSION);
}

static void hand_over(const struct launch *launch, enum message_kind kind, const char *path,
                      int flags)
{
    AUTO_CLOSE fd = open(path, flags | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT)
        must(channel_send(launch->channel, (struct message){kind, .value = getpid()},
                          must(fd, launch, STEP_SPAWN), 0),
             launch, STEP_SPAWN);
}

/* Returns the command's cgroup, or -1. */
static int wait_for_cgroup(const struct launch *launch)
{
    struct message order;
    int cgroup;
    if (launch->show_segments)
        hand_over(launch, MESSAGE_SEGMENTS, "/proc/sysvipc/shm", O_RDONLY);
    if ((launch->first.job_requests || launch->first.is_covered_again) &&
        !plan_is_landlock(launch->plan))
        hand_over(launch, MESSAGE_MOUNTS, "/proc/self/ns/mnt", O_RDONLY);
    hand_over(launch, MESSAGE_READY, "/", O_PATH);
    if (must(channel_receive(launch->channel, &order, &cgroup, 0), launch, STEP_SPAWN) == 0 ||
        order.kind != MESSAGE_SPAWN)
        leave(launch);
    return cgroup;
}

int leave_the_caller(const struct launch *launch)
{
    keep_only_own_descriptors(launch);
    erase_arguments(); /* which the command could read in /proc */
    return start_session(launch);
}

void run_command(const struct launch *launch, int ruleset, int child_signals, int maps)
{
    landlock_allow_programs(launch, ruleset);
    if (launch->first.stdio[0] == -1)
        use_null_input(launch);
    if (launch->first.stdio[1] == ON_TERMINAL)
        make_terminal(launch, ruleset);
    /* Threat: the command, which has the same uid, traces init or uses its descriptors. */
    must(prctl(PR_SET_DUMPABLE, 0), launch, STEP_CAPABILITIES);
    int cgroup = wait_for_cgroup(launch);
    pid_t command = spawn_command(launch, ruleset, cgroup);
    drop_capabilities(launch);
    /* Holding these would keep the command's pipes from ever closing. */
    close_range(0, 2, 0);
    FOR_EACH(fd, &launch->first.kept_fds)
        close(*fd);
    become_reaper(launch, command, child_signals, maps);
}

static _Noreturn void init_main(const struct launch *launch)
{
    take_charge();
    int child_signals = leave_the_caller(launch);
    map_ids(launch);
    pid_t network_maker = begin_network(launch);
    int maps = must(open("/proc/self/maps", O_RDONLY | O_CLOEXEC), launch, STEP_DESCRIPTORS);
    enter_namespaces(launch);
    int ruleset = landlock_begin(launch);
    set_pid_max(launch);
    forbid_new_privileges(launch); /* here, since mounting stalls until the network is made */
    enter_root(launch, ruleset);
    enter_network(launch, network_maker);
    open_listeners(launch);
    run_command(launch, ruleset, child_signals, maps);
}

pid_t jail_start(const struct launch *launch)
{
    /* clone, not clone3, which container engines answer with ENOSYS. */
    long pid = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        init_main(launch);
    int cause = errno;
    if (pid > 0)
        move_to_another_core((pid_t)pid);
    errno = cause;
    return (pid_t)pid;
}
