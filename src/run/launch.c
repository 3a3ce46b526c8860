/* Makes the pipes and limits that a jail starts with, and clones it. */
#include <fcntl.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/units.h"
#include "jail/jail.h"
#include "run/parts.h"

static int open_pipe(struct stream *stream, int *command_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    stream->source = ends[0];
    *command_end = ends[1];
    return fcntl(stream->source, F_SETFL, O_NONBLOCK);
}

static int open_channel(struct run *run, int *jail_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    run->channel = ends[0];
    *jail_end = ends[1];
    return 0;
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
    launch->show_segments = limits->of[LIMIT_MEMORY].by == BY_WATCHDOG;
    add_rlimit(launch, RLIMIT_CORE, 0);
    if (file_size->by == BY_RLIMIT)
        add_rlimit(launch, RLIMIT_FSIZE, file_size->value);
    if (pids->by == BY_RLIMIT)
        add_rlimit(launch, RLIMIT_NPROC, pids->value + 1); /* init counts too */
    if (pids->by == BY_KERNEL)
        launch->pid_max = format_count(FIRST_REUSED_PID + pids->value);
}

int clone_jail(struct run *run, struct error *error)
{
    AUTO_CLOSE output = -1;
    AUTO_CLOSE errors = -1;
    AUTO_CLOSE channel = -1;
    bool piped = !run->spec->tty && !run->tenant;
    if (watch_signals(run) < 0 || open_channel(run, &channel) < 0 ||
        (piped && open_pipe(&run->streams[0], &output) < 0) ||
        (piped && !run->spec->merge_stderr && open_pipe(&run->streams[1], &errors) < 0) ||
        (piped && !run->spec->no_stdin && input_open(&run->input) < 0)) {
        error_set_errno(error, "cannot make the command's pipes");
        return with_hint(error, "check ulimit -n");
    }
    struct launch launch = {
        .plan = &run->plan,
        .channel = channel,
        .proxy = run->proxy.init_end,
        .upper = run->layer.upper,
        .work = run->layer.work,
        .stdio = {run->input.command_end, output, errors < 0 ? output : errors},
    };
    if (!piped) {
        launch.stdio[0] = run->tenant ? run->tenant->input : ON_TERMINAL;
        launch.stdio[1] = launch.stdio[2] = ON_TERMINAL;
        launch.window = window_size();
    }
    APPEND(&launch.inherited, run->layer.lock);
    for (size_t i = 0; run->proxy.config && i < run->proxy.config->listener_count; i++)
        if (run->proxy.config->listeners[i].kind != LISTENER_PUBLISH)
            APPEND(&launch.listen_ports, run->proxy.config->listeners[i].port);
    add_limits(&launch, &run->limits);
    pid_t init = jail_start(&launch);
    if (init < 0) {
        word_clone_failure(error);
        return -1;
    }
    run->init = init;
    close_fd(&run->proxy.init_end);
    return 0;
}
