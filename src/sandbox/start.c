/* Adds to the plan what exists only now, such as descriptors and the cgroup, and clones init. */
#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "base/units.h"
#include "broker/broker.h"
#include "sandbox/internal.h"

/* Threat: a later run believes a link that this one plants. So later runs are told where it wrote.
 */
static void record_writable(struct sandbox *sandbox)
{
    const struct grants *grants = sandbox->plan->grants;
    FOR_EACH(path, &grants->writable)
        if ((equal(*path, grants->git_folder) && !path_within(*path, grants->workspace) &&
             trust_record_repository(*path) < 0) ||
            trust_record_writable(*path) < 0) {
            APPEND(
                sandbox->notices,
                arena_format(
                    "cannot record in %s that %s was writable (%s), so later runs may trust what "
                    "this one leaves there",
                    state_folder(), *path, strerror(errno)));
            return;
        }
}

static void add_rlimit(struct launch *launch, int resource, int64_t value)
{
    struct rlimit inherited = {0};
    getrlimit(resource, &inherited);
    APPEND(&launch->rlimits,
           (struct resource_limit){resource, MIN((rlim_t)value, inherited.rlim_max)});
}

static void add_limits(struct launch *launch, const struct limits *limits)
{
    const struct limit *pids = &limits->of[LIMIT_PIDS], *file_size = &limits->of[LIMIT_FILE_SIZE];
    launch->cgroup_parent = limits->cgroup.parent;
    launch->cgroup_name = limits->cgroup.name;
    launch->show_segments =
        limits->of[LIMIT_MEMORY].by == BY_WATCHDOG && !plan_is_landlock(launch->plan);
    add_rlimit(launch, RLIMIT_CORE, 0);
    if (file_size->by == BY_RLIMIT)
        add_rlimit(launch, RLIMIT_FSIZE, file_size->value);
    if (pids->by == BY_RLIMIT)
        add_rlimit(launch, RLIMIT_NPROC, pids->value + 1); /* init counts too */
    if (pids->by == BY_KERNEL)
        launch->pid_max = format_count(FIRST_REUSED_PID + pids->value);
}

static pid_t start_broker(struct sandbox *sandbox, struct launch *launch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE brokers_end = ends[1];
    sandbox->broker = ends[0];
    APPEND(&launch->inherited, brokers_end);
    return broker_start(launch, brokers_end);
}

static pid_t start_child(struct sandbox *sandbox, struct launch *launch, struct error *error)
{
    APPEND(&launch->inherited, launch->channel);
    APPEND(&launch->inherited, launch->cgroup_parent);
    APPEND(&launch->inherited, launch->proxy);
    APPEND(&launch->inherited, sandbox->layer.lock);
    APPEND_ALL(&launch->inherited, &launch->first.kept_fds);
    launch->no_capabilities = must_allocate(cap_init());
    pid_t child =
        plan_is_landlock(launch->plan) ? start_broker(sandbox, launch) : jail_start(launch);
    if (child < 0)
        diagnose_clone(sandbox, error);
    cap_free(launch->no_capabilities);
    return child;
}

static int clone_init(struct sandbox *sandbox, const struct process *first, struct error *error)
{
    const struct proxy_config *proxy = sandbox->proxy.config;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set_errno(error, "cannot make the jail's socket");
        return with_hint(error, "check ulimit -n");
    }
    AUTO_CLOSE init_end = ends[1];
    sandbox->channel = ends[0];
    struct launch launch = {sandbox->plan,
                            *first,
                            init_end,
                            .proxy = sandbox->proxy.init_end,
                            .upper = sandbox->layer.upper,
                            .work = sandbox->layer.work};
    for (size_t i = 0; proxy && i < proxy->listener_count; i++)
        if (proxy->listeners[i].kind != LISTENER_PUBLISH)
            APPEND(&launch.listen_ports, proxy->listeners[i].port);
    launch.first.is_covered_again = sandbox->is_judged;
    add_limits(&launch, &sandbox->limits);
    pid_t child = start_child(sandbox, &launch, error);
    if (child < 0)
        return -1;
    sandbox->child = child;
    close_fd(&sandbox->proxy.init_end);
    return 0;
}

int sandbox_start(struct sandbox *sandbox, const struct process *first, struct error *error)
{
    if (sandbox_is_joined(sandbox))
        return renew_guards(sandbox, error) < 0 ? -1 : start_joined(sandbox, first, error);
    if (proxy_open(&sandbox->proxy, error) < 0)
        return -1;
    record_writable(sandbox);
    /* The cgroup is made while init builds the root. */
    if (clone_init(sandbox, first, error) < 0 || limits_apply(&sandbox->limits, error) < 0)
        return -1;
    /* If a message can't be sent, init is gone, and sandbox_pump reads why. */
    channel_send(sandbox->channel, (struct message){MESSAGE_SPAWN}, sandbox->limits.cgroup.group,
                 0);
    return 0;
}

void sandbox_release(struct sandbox *sandbox)
{
    sandbox->was_released = true;
    clock_gettime(CLOCK_REALTIME_COARSE, &sandbox->looked_at);
    channel_send(sandbox->channel, (struct message){MESSAGE_START}, -1, 0);
}
