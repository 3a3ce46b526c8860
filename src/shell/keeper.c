#include "shell/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"
#include "output/own_lines.h"

enum { MOST_UNREAD = 1 << 20, ORDERS_ROOM = 1 << 20 };

void keeper_watch(const struct keeper *keeper, int fd, bool on)
{
    if (fd >= 0)
        epoll_ctl(keeper->tenant.fd, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
                  &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

void keeper_rest(struct keeper *keeper)
{
    if (!keeper->job.active || keeper->job.on_terminal)
        keeper->run->deadline =
            keeper->idle_ms == NONE ? NONE : monotonic_us() + keeper->idle_ms * 1000;
}

static void take_output(struct keeper *keeper, int fd)
{
    char bytes[16384];
    struct buffer *unread = &keeper->screen.display.backlog;
    ssize_t size = read(fd, bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        keeper_watch(keeper, fd, false);
    if (size > 0)
        stream_take(&keeper->screen, bytes, (size_t)size);
    if (unread->size > 2 * (size_t)MOST_UNREAD)
        buffer_drop_front(unread, unread->size - MOST_UNREAD);
}

/* Each line is a job's number, its exit code and the shell's pid: the shell's own word. */
static void take_statuses(struct keeper *keeper)
{
    char text[4096], *rest = text;
    ssize_t size = read(keeper->statuses, text, sizeof text - 1);
    text[size < 0 ? 0 : size] = '\0';
    if (size == 0)
        keeper_watch(keeper, keeper->statuses, false);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        unsigned long number = strtoul(line, &line, 10);
        int code = (int)strtol(line, &line, 10) & 255;
        if (!keeper->shell_group && (keeper->shell_group = (pid_t)strtol(line, NULL, 10))) {
            keeper_watch(keeper, keeper->listener, true);
            keeper_rest(keeper);
            keeper->ready(keeper->run);
        } else if (keeper->job.active && number == keeper->job.number) {
            int signal =
                keeper->job.signals_sent > 1 || !keeper->job.spec.kill_after ? SIGKILL : SIGTERM;
            job_end(keeper, keeper->job.stop_reason ? signal : W_EXITCODE(code, 0));
        }
    }
}

static void read_screen(struct keeper *keeper, struct shell_reply *reply)
{
    struct stream *screen = &keeper->screen;
    struct cutter cutter = {keeper->job_defaults->max_output, keeper->job_defaults->max_lines};
    display_update(&screen->display, &screen->pipeline, screen->name, -1);
    cutter_feed(&cutter, screen->display.backlog.data, screen->display.backlog.size,
                &reply->text[0]);
    cutter_finish(&cutter, &reply->text[0]);
    mark_forged_lines((struct line_start){0}, &reply->text[0]);
    buffer_resize(&screen->display.backlog, 0);
}

static void answer_at_once(struct keeper *keeper, const char *action, const char *text,
                           struct shell_reply *reply)
{
    const char *line = arena_format("%s%s", text, equal(action, "send") ? "\n" : "");
    if (equal(action, "read")) {
        read_screen(keeper, reply);
    } else if (equal(action, "describe")) {
        APPEND(&reply->lines, keeper->job.active ? "busy" : "idle");
        APPEND(&reply->lines, masked(keeper->run->plan.workspace));
    } else if (equal(action, "exec") || !keeper->job.active || !keeper->job.on_terminal) {
        APPEND(&reply->lines, !keeper->job.active
                                  ? "nothing is running on the shell's terminal"
                                  : "the shell is busy with another command: wait for it or, if it "
                                    "is on the terminal, send it input or Ctrl-C");
        reply->exit_status = EXIT_OWN_FAILURE;
    } else if (write(keeper->run->terminal, line, strlen(line)) != (ssize_t)strlen(line)) {
        APPEND(&reply->lines, "the terminal's input is full: send less at a time");
        reply->exit_status = EXIT_OWN_FAILURE;
    }
}

static void take_request(struct keeper *keeper)
{
    const void *mark = arena_mark();
    struct shell_reply reply = {0};
    strings words;
    int sinks[2], client = shell_accept(keeper->listener, &words, sinks);
    const char *action = client < 0 ? "" : words.items[0];
    if (!keeper->job.active && (equal(action, "exec") || equal(action, "send"))) {
        keeper->job.arena = mark;
        if (equal(action, "send")) {
            shell_answer(client, &reply);
            close_fd(&client);
            close_fd(&sinks[0]);
            close_fd(&sinks[1]);
        }
        job_begin(keeper, &words, client < 0, client, sinks);
        return;
    }
    if (equal(action, "stop") && keeper->stopper < 0) {
        keeper->stopper = fcntl(client, F_DUPFD_CLOEXEC, 3);
        stop_jail(keeper->run, STOP_SIGNAL, SIGHUP);
    } else if (client >= 0 && !equal(action, "stop")) {
        answer_at_once(keeper, action, words.items[1], &reply);
        shell_answer(client, &reply);
    }
    if (client >= 0 && !equal(action, "describe"))
        keeper_rest(keeper);
    close_fd(&client);
    close_fd(&sinks[0]);
    close_fd(&sinks[1]);
    arena_release(mark);
}

static void attend(struct run *run)
{
    struct keeper *keeper = (struct keeper *)run->tenant;
    struct epoll_event event;
    if (monotonic_us() >= keeper->tenant.due)
        job_interrupt(keeper, keeper->job.stop_reason);
    if (keeper->job.active && !keeper->job.signals_sent &&
        (run->streams[0].sink_error || run->streams[1].sink_error))
        job_interrupt(keeper, STOP_SIGNAL); /* its reader is gone */
    if (epoll_wait(keeper->tenant.fd, &event, 1, 0) <= 0)
        return;
    if (event.data.fd == keeper->listener) {
        take_request(keeper);
    } else if (event.data.fd == keeper->statuses) {
        take_statuses(keeper);
    } else if (keeper->job.active && event.data.fd == keeper->job.client) {
        keeper_watch(keeper, keeper->job.client, false);
        job_interrupt(keeper, STOP_SIGNAL); /* the client is gone */
    } else {
        take_output(keeper, event.data.fd);
    }
}

static bool on_deadline(struct run *run, enum stop_reason reason)
{
    struct keeper *keeper = (struct keeper *)run->tenant;
    if (!keeper->job.active || keeper->job.on_terminal)
        return false;
    job_interrupt(keeper, reason);
    return true;
}

static void on_terminal(struct run *run)
{
    struct termios modes;
    if (tcgetattr(run->terminal, &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)ONLCR;
        tcsetattr(run->terminal, TCSANOW, &modes);
    }
    keeper_watch((struct keeper *)run->tenant, run->terminal, true);
}

static void on_end(struct run *run)
{
    struct keeper *keeper = (struct keeper *)run->tenant;
    shell_unlisten(keeper->name);
    if (!keeper->job.active)
        return;
    keeper->job.stop_reason = keeper->job.stop_reason ?: run->stop_reason;
    APPEND(&run->result.notices, "the shell has ended: start it again for more commands");
    job_end(keeper, run->ended ? run->ending.value : SIGKILL);
}

/* The shell's ends get numbers that its commands are unlikely to want. */
static int open_pipes(struct keeper *keeper)
{
    enum { FIRST_SHELL_FD = 200 };
    int *ours[] = {&keeper->output[0], &keeper->output[1], &keeper->statuses}, ends[2];
    for (size_t i = 0; i < COUNT(ours); i++) {
        if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
            (keeper->shell_fds[i] = fcntl(ends[1], F_DUPFD, FIRST_SHELL_FD)) < 0)
            return -1;
        close(ends[1]);
        keeper_watch(keeper, *ours[i] = ends[0], true);
        APPEND(&keeper->run->plan.kept_fds, keeper->shell_fds[i]);
    }
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    keeper->tenant.input = ends[0];
    keeper->orders = ends[1];
    fcntl(keeper->orders, F_SETPIPE_SZ, ORDERS_ROOM);
    const char *opening =
        arena_format("set +H +o history; _tsjail_job=0; readonly PROMPT_COMMAND='builtin echo "
                     "$_tsjail_job $? $$ >&%d; PS1= PS2='\n",
                     keeper->shell_fds[2]);
    return write_all(keeper->orders, opening, strlen(opening)) < 0
               ? -1
               : fcntl(keeper->orders, F_SETFL, O_NONBLOCK);
}

static int prepare(struct keeper *keeper, struct error *error)
{
    struct run *run = keeper->run;
    if (run_prepare(run) < 0 || (keeper->listener = shell_listen(keeper->name, error)) < 0)
        return -1;
    if (!equal(run->plan.argv.items[0], "bash"))
        return fail(error, "a lasting shell needs bash, and there is none");
    run->plan.argv = split("bash --norc --noprofile --noediting -i", " ");
    plan_set_variable(&run->plan, "PS1=");
    if ((keeper->tenant.fd = epoll_create1(EPOLL_CLOEXEC)) < 0 || open_pipes(keeper) < 0)
        return fail_errno(error, "cannot make the shell's pipes");
    run->tenant = &keeper->tenant;
    return 0;
}

int shell_keep(struct run *run, struct spec *spec, const char *name, int64_t idle_ms,
               void (*ready)(const struct run *))
{
    static struct spec jail_spec, screen_spec;
    static struct keeper keeper;
    jail_spec = *spec;
    jail_spec.script = arena_format("# the lasting shell %s", name);
    jail_spec.timeout = jail_spec.idle_timeout = NONE;
    jail_spec.schema = NULL;
    screen_spec = (struct spec){.max_output = NONE, .max_lines = NONE, .no_audit = true};
    keeper = (struct keeper){{.due = NONE, attend, on_deadline, on_terminal, on_end},
                             run,
                             spec,
                             &jail_spec,
                             name,
                             idle_ms,
                             ready,
                             .stopper = -1};
    run_init(run, &jail_spec);
    stream_init(&keeper.screen, 1, &screen_spec, &run->output_policy, run->result.id);
    keeper.screen.sink = run->streams[0].sink = run->streams[1].sink = -1;
    prepare(&keeper, &run->result.error);
    run_execute(run);
    shell_answer(keeper.stopper, &(struct shell_reply){0});
    return keeper.shell_group ? 0 : -1;
}
