/* Init while the command runs: reaps, passes on the supervisor's signals, and kills what is left
 * at the end. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "confine/confine.h"
#include "confine/memory.h"
#include "jail/steps.h"

enum { STACK_BYTES = 128 << 10 };

/* All that init remembers. Its stack follows. */
struct reaper {
    int channel, proxy, child_signals, maps;
    int cgroup_parent;
    char cgroup_name[NAME_MAX + 1];
    pid_t command;
    int status;
    int64_t setup_cpu_us; /* of init's earlier child, which is no part of the command */
    bool in_charge;       /* not so in the command's process, which also calls leave */
    bool command_ended, all_ended;
    bool winding_down; /* all were told to stop, and get their time to clean up */
};

/* Returns how many of the others it reaped. */
static int reap(struct reaper *reaper, int flags)
{
    int others = 0, status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, flags | __WALL)) > 0) {
        if (pid != reaper->command || reaper->command_ended) {
            others++;
        } else if (!WIFSTOPPED(status)) {
            reaper->status = status;
            reaper->command_ended = true;
        }
    }
    reaper->all_ended = pid < 0 && errno == ECHILD;
    return others;
}

static int kill_and_reap(struct reaper *reaper)
{
    kill(-1, SIGKILL);
    return reap(reaper, 0);
}

static _Noreturn void finish(struct reaper *reaper)
{
    if (reaper->in_charge && !reaper->all_ended)
        kill_and_reap(reaper);
    if (reaper->in_charge && reaper->cgroup_parent >= 0) {
        struct pollfd hang_up = {.fd = reaper->channel};
        /* The supervisor reads the group's figures, and then closes its end or dies. */
        while (poll(&hang_up, 1, -1) < 0 && errno == EINTR)
            continue;
        unlinkat(reaper->cgroup_parent, reaper->cgroup_name, AT_REMOVEDIR);
    }
    _exit(0);
}

static void take_message(struct reaper *reaper)
{
    struct message order;
    int none;
    if (channel_receive(reaper->channel, &order, &none, 0) <= 0)
        finish(reaper);
    if (order.kind == MESSAGE_SIGNAL_ALL) {
        reaper->winding_down |= order.detail != 0;
        kill(-1, order.value);
    } else if (order.kind == MESSAGE_SIGNAL_COMMAND && !reaper->command_ended) {
        kill(reaper->command, order.value);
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

static void send_ending(const struct reaper *reaper, int left_behind)
{
    struct message ended = usage_of_children();
    ended.kind = MESSAGE_ENDED;
    ended.value = reaper->status;
    ended.detail = left_behind;
    ended.cpu_us -= reaper->setup_cpu_us;
    if (reaper->command_ended)
        channel_send(reaper->channel, ended, -1, 0);
}

static _Noreturn void reap_until_done(struct reaper *reaper)
{
    while (!reaper->all_ended && (!reaper->command_ended || reaper->winding_down)) {
        struct pollfd events[] = {{reaper->channel, POLLIN, 0},
                                  {reaper->child_signals, POLLIN, 0},
                                  {reaper->proxy, POLLIN, 0}};
        struct signalfd_siginfo ignored;
        if (poll(events, COUNT(events), -1) < 0 && errno != EINTR)
            finish(reaper);
        if (events[2].revents && !lend_socket(reaper->proxy))
            reaper->proxy = -1;
        if (events[0].revents)
            take_message(reaper);
        if (events[1].revents && read(reaper->child_signals, &ignored, sizeof ignored) > 0)
            reap(reaper, WNOHANG);
    }
    send_ending(reaper, reaper->all_ended ? 0 : kill_and_reap(reaper));
    finish(reaper);
}

static pid_t init;

void take_charge(void)
{
    init = getpid();
}

static void describe(struct reaper *reaper, const struct launch *launch)
{
    *reaper =
        (struct reaper){launch->channel, launch->proxy, .cgroup_parent = launch->cgroup_parent,
                        .in_charge = getpid() == init};
    strncpy(reaper->cgroup_name, launch->cgroup_name, NAME_MAX);
}

void leave(const struct launch *launch)
{
    struct reaper reaper;
    describe(&reaper, launch);
    finish(&reaper);
}

static struct reaper *starting; /* a global, since makecontext can't pass a pointer */

/*
 * Threat: init shares a user and namespaces with the command. If the command ever reads or takes
 * over init, it must find no secret there and gain no syscall.
 */
static void confine_and_reap(void)
{
    struct reaper *reaper = starting;
    int status = confine_syscalls("init.bpf");
#ifndef TSJAIL_SANITIZED /* the sanitizers' runtime needs its own variables */
    status = status ?: erase_memory(reaper->maps, reaper, sizeof *reaper + STACK_BYTES);
#endif
    if (status == 0)
        reap_until_done(reaper);
    channel_send(reaper->channel, (struct message){MESSAGE_FAILED, STEP_INIT, .value = errno}, -1,
                 0);
    finish(reaper);
}

/* It moves to a new stack, since the old one holds the environment and the supervisor's frames. */
void become_reaper(const struct launch *launch, pid_t command, int child_signals, int maps)
{
    ucontext_t context;
    starting = mmap(NULL, sizeof *starting + STACK_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(starting == MAP_FAILED ? -1 : getcontext(&context), launch, STEP_INIT);
    describe(starting, launch);
    starting->command = command;
    starting->child_signals = child_signals;
    starting->maps = maps;
    starting->setup_cpu_us = usage_of_children().cpu_us;
    context.uc_stack = (stack_t){.ss_sp = starting + 1, .ss_size = STACK_BYTES};
    context.uc_link = NULL;
    makecontext(&context, confine_and_reap, 0);
    setcontext(&context);
    abort_launch(launch, STEP_INIT, 0);
}
