/* Pid 1 while the command runs: reaps, passes on the supervisor's signals, and leaves nobody. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jail/steps.h"

struct family {
    pid_t command;
    int status;
    int64_t setup_cpu_us; /* of init's earlier child, which is no part of the command */
    bool command_ended, all_ended;
    bool winding_down; /* all were told to stop, and get their time to clean up */
};

/* Returns how many of the others it reaped. */
static int reap(struct family *family, int flags)
{
    int others = 0, status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, flags | __WALL)) > 0) {
        if (pid != family->command || family->command_ended) {
            others++;
        } else if (!WIFSTOPPED(status)) {
            family->status = status;
            family->command_ended = true;
        }
    }
    family->all_ended = pid < 0 && errno == ECHILD;
    return others;
}

static int kill_and_reap(struct family *family)
{
    kill(-1, SIGKILL);
    return reap(family, 0);
}

void leave(const struct launch *launch)
{
    if (getpid() == 1 && launch->cgroup_parent >= 0) {
        struct pollfd hang_up = {.fd = launch->channel};
        kill_and_reap(&(struct family){0});
        /* The supervisor reads the group's figures, and then closes its end or dies. */
        while (poll(&hang_up, 1, -1) < 0 && errno == EINTR)
            continue;
        unlinkat(launch->cgroup_parent, launch->cgroup_name, AT_REMOVEDIR);
    }
    _exit(0);
}

static void obey(const struct launch *launch, struct family *family)
{
    struct message order;
    int none;
    if (channel_receive(launch->channel, &order, &none, 0) <= 0)
        leave(launch);
    if (order.kind == MESSAGE_SIGNAL_ALL) {
        family->winding_down |= order.detail != 0;
        kill(-1, order.value);
    } else if (order.kind == MESSAGE_SIGNAL_COMMAND && !family->command_ended) {
        kill(family->command, order.value);
    }
}

static struct message usage_of_children(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (struct message){
        .cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                  usage.ru_utime.tv_usec + usage.ru_stime.tv_usec,
        .peak_memory = usage.ru_maxrss * 1024,
    };
}

static void report(const struct launch *launch, const struct family *family, int left_behind)
{
    struct message ended = usage_of_children();
    ended.kind = MESSAGE_ENDED;
    ended.value = family->status;
    ended.detail = left_behind;
    ended.cpu_us -= family->setup_cpu_us;
    if (family->command_ended)
        channel_send(launch->channel, ended, -1, 0);
}

void reap_until_done(const struct launch *launch, pid_t command, int child_signals)
{
    struct family family = {.command = command, .setup_cpu_us = usage_of_children().cpu_us};
    int proxy = launch->proxy;
    while (!family.all_ended && (!family.command_ended || family.winding_down)) {
        struct pollfd events[] = {
            {launch->channel, POLLIN, 0}, {child_signals, POLLIN, 0}, {proxy, POLLIN, 0}};
        struct signalfd_siginfo ignored;
        if (poll(events, COUNT(events), -1) < 0 && errno != EINTR)
            leave(launch);
        if (events[2].revents && !lend_socket(proxy))
            proxy = -1;
        if (events[0].revents)
            obey(launch, &family);
        if (events[1].revents && read(child_signals, &ignored, sizeof ignored) > 0)
            reap(&family, WNOHANG);
    }
    report(launch, &family, family.all_ended ? 0 : kill_and_reap(&family));
    leave(launch);
}
