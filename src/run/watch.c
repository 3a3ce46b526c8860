/* The supervisor's one poll loop, and its deadlines. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/host.h"
#include "base/units.h"
#include "run/parts.h"

enum {
    CHANNEL,
    SIGNALS,
    LISTENER,
    PROXY_PENDING,
    TENANT,
    STDOUT,
    STDERR = STDOUT + 2,
    STDIN = STDERR + 2,
    SLOTS = STDIN + 2
};

/* How long init gets to report after SIGKILL, before it is killed too. */
enum { LAST_WORD_MS = 5000 };

static int64_t after(int64_t time, int64_t milliseconds)
{
    return milliseconds == NONE ? NONE : time + milliseconds * 1000;
}

void signal_jail(const struct run *run, enum message_kind whom, int signal)
{
    struct message order = {whom, .value = signal, .detail = run->stop_reason != STOP_NONE};
    channel_send(run->channel, order, -1, 0);
}

void stop_jail(struct run *run, enum stop_reason reason, int signal)
{
    int64_t now = monotonic_us();
    if (run->stop_reason == STOP_NONE) {
        run->stop_reason = reason;
        run->kill_at = after(now, run->spec->kill_after);
    }
    signal_jail(run, MESSAGE_SIGNAL_ALL, signal);
    if (signal != SIGKILL) {
        signal_jail(run, MESSAGE_SIGNAL_ALL, SIGCONT);
    } else if (run->give_up_at == NONE) {
        run->kill_at = NONE;
        run->give_up_at = after(now, LAST_WORD_MS);
    }
}

/* Acts on the deadlines that have passed, and returns the next one. */
static int64_t keep_deadlines(struct run *run, int64_t now)
{
    int64_t idle_at = after(run->last_output, run->spec->idle_timeout);
    int64_t end_at = run->deadlines_suspended ? NONE : MIN(run->deadline, idle_at);
    if (run->stop_reason == STOP_NONE && now >= end_at) {
        enum stop_reason reason = now >= run->deadline ? STOP_DEADLINE : STOP_IDLE;
        note_waiting_for_input(run);
        if (!run->tenant || !run->tenant->on_deadline(run, reason))
            stop_jail(run, reason, run->spec->kill_after ? SIGTERM : SIGKILL);
    }
    if (now >= run->limits.next_check && watchdog_check(&run->limits))
        stop_jail(run, STOP_LIMIT, SIGKILL);
    if (now >= run->kill_at)
        stop_jail(run, run->stop_reason, SIGKILL);
    int64_t next = run->stop_reason == STOP_NONE ? end_at : MIN(run->kill_at, run->give_up_at);
    next = MIN(next, run->tenant ? run->tenant->due : NONE);
    next = MIN(next, MIN(stream_due(&run->streams[0]), stream_due(&run->streams[1])));
    return MIN(next, MIN(run->input.end_due, run->limits.next_check));
}

/* Returns whether there is more to wait for. */
static bool hear_jail(struct run *run)
{
    struct message message;
    int fd, status = channel_receive(run->channel, &message, &fd, 0);
    if (status < 0)
        error_set_errno(&run->result.error, "cannot hear from the jail");
    if (status <= 0)
        return false;
    switch (message.kind) {
    case MESSAGE_READY:
        run->limits.proc.root = fd;
        return true;
    case MESSAGE_SEGMENTS:
        run->limits.proc.segments = fd;
        return true;
    case MESSAGE_LISTENER:
        return proxy_add_listener(&run->proxy, message.value, fd) == 0;
    case MESSAGE_TERMINAL:
        run->terminal = fd;
        (run->tenant ? run->tenant->on_terminal : relay_terminal)(run);
        return true;
    case MESSAGE_CONFINED:
        run->confined = true;
        take_listener(run, fd);
        run->names_denials = fd >= 0;
        watchdog_start(&run->limits);
        if (fd < 0)
            APPEND(&run->result.notices,
                   "denied syscalls are not named here: a container holds the seccomp listener");
        return true;
    case MESSAGE_ENDED:
        run->ended = true;
        run->ending = message;
        run->limits.usage.cpu_us = message.cpu_us;
        run->limits.usage.peak_memory = MAX(run->limits.usage.peak_memory, message.peak_memory);
        return false;
    default:
        run->failure = message;
        return message.kind == MESSAGE_EXEC_FAILED;
    }
}

static int wait_for(struct pollfd *events, int64_t microseconds)
{
    microseconds = MAX(microseconds, 0);
    struct timespec span = {microseconds / 1000000, microseconds % 1000000 * 1000};
    return ppoll(events, SLOTS, &span, NULL) < 0 && errno != EINTR ? -1 : 0;
}

static bool turn(struct run *run)
{
    int64_t now = monotonic_us(), next = keep_deadlines(run, now);
    if (now >= run->give_up_at)
        return false;
    struct pollfd events[SLOTS] = {{run->channel, POLLIN, 0},
                                   {run->signals, POLLIN, 0},
                                   {run->listener, POLLIN, 0},
                                   {run->confined ? run->proxy.pending_fd : -1, POLLIN, 0},
                                   {run->tenant ? run->tenant->fd : -1, POLLIN, 0}};
    stream_poll(&run->streams[0], events + STDOUT);
    stream_poll(&run->streams[1], events + STDERR);
    input_poll(&run->input, events + STDIN);
    if (wait_for(events, next - monotonic_us()) < 0) {
        error_set_errno(&run->result.error, "cannot wait for the command");
        return false;
    }
    if (events[PROXY_PENDING].revents && proxy_start(&run->proxy, &run->result.error) < 0)
        return false;
    if (events[SIGNALS].revents)
        handle_signal(run);
    if (events[LISTENER].revents & POLLIN)
        answer_notification(run);
    else if (events[LISTENER].revents)
        close_fd(&run->listener);
    if (stream_pump(&run->streams[0], events + STDOUT) +
        stream_pump(&run->streams[1], events + STDERR))
        run->last_output = monotonic_us();
    input_pump(&run->input, events + STDIN);
    if (events[CHANNEL].revents)
        return hear_jail(run);
    if (run->tenant && run->confined)
        run->tenant->attend(run);
    return true;
}

void start_clock(struct run *run)
{
    run->last_output = monotonic_us();
    run->time_allowed = permitted_time(run, &run->permission.verdict);
    run->deadline = after(run->last_output, run->time_allowed);
}

void watch(struct run *run)
{
    start_clock(run);
    while (turn(run))
        continue;
}
