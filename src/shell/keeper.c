#include "shell/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"
#include "shell/internal.h"
#include "shell/screen.h"

enum { INPUT_ROOM = 1 << 20 };
enum { LISTENER, STATUSES, CLIENT, SCREEN, KEEPER_FDS = SCREEN + SCREEN_FDS }; /* poll events */

struct keeper {
    struct run *run;
    const struct spec *defaults; /* for each command */
    int64_t idle_ms;
    void (*ready)(const struct run *);
    int listener;
    int stopper; /* the client that asked for the end, or -1 */
    struct bash bash;
    struct screen screen;
    struct shell_command command;
};

static bool client_waits(const struct keeper *keeper)
{
    return keeper->command.active && !keeper->command.on_terminal;
}

/* The shell's own deadline is its expiry, which does not run while a client waits for a command. */
static void restart_expiry(struct keeper *keeper)
{
    keeper->run->job.deadline =
        client_waits(keeper) ? NONE : time_after(monotonic_us(), keeper->idle_ms);
}

/*
 * At each prompt bash writes a command's number, its exit code and its own pid. bash is inside the
 * jail, so a hostile command can falsify all three.
 */
static void take_statuses(struct keeper *keeper)
{
    struct shell_command *command = &keeper->command;
    struct bash *bash = &keeper->bash;
    char text[4096], *rest = text;
    ssize_t size = read(bash->statuses, text, sizeof text - 1);
    text[size < 0 ? 0 : size] = '\0';
    if (size == 0)
        close_fd(&bash->statuses);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        unsigned long number = strtoul(line, &line, 10);
        int code = (int)strtol(line, &line, 10) & 255;
        if (!bash->pid && (bash->pid = (pid_t)strtol(line, NULL, 10)))
            keeper->ready(keeper->run);
        else if (command->active && number == bash->commands_sent)
            command_end(command, bash,
                        command->signals_sent ? command->job.facts.ending.wait_status
                                              : W_EXITCODE(code, 0));
        else
            continue;
        restart_expiry(keeper);
    }
}

static void answer_at_once(struct keeper *keeper, const char *action, const char *text,
                           struct shell_reply *reply)
{
    const struct shell_command *command = &keeper->command;
    const char *line = arena_format("%s%s", job_without_credentials(&keeper->run->job, text),
                                    equal(action, "send") ? "\n" : "");
    if (equal(action, "read")) {
        screen_read(&keeper->screen, keeper->defaults, &reply->text[0]);
    } else if (equal(action, "describe")) {
        APPEND(&reply->lines, command->active ? "busy" : "idle");
        APPEND(&reply->lines, masked(keeper->run->grants.workspace));
    } else if (equal(action, "exec") || !command->active || !command->on_terminal) {
        APPEND(&reply->lines, !command->active
                                  ? "nothing is running on the shell's terminal"
                                  : "the shell is busy with another command: wait for it or, if it "
                                    "is on the terminal, send it input or Ctrl-C");
        reply->exit_status = EXIT_OWN_FAILURE;
    } else if (write(keeper->run->sandbox.terminal, line, strlen(line)) != (ssize_t)strlen(line)) {
        APPEND(&reply->lines, "the terminal's input is full: send less at a time");
        reply->exit_status = EXIT_OWN_FAILURE;
    }
}

static void close_client(int *client, int sinks[2])
{
    close_fd(client);
    close_fd(&sinks[0]);
    close_fd(&sinks[1]);
}

static void take_request(struct keeper *keeper)
{
    const void *mark = arena_mark();
    struct shell_reply reply = {0};
    strings words;
    int sinks[2], client = shell_accept(keeper->listener, &words, sinks);
    const char *action = client < 0 ? "" : words.items[0];
    bool is_activity = client >= 0 && !equal(action, "describe");
    if (!keeper->command.active && (equal(action, "exec") || equal(action, "send"))) {
        if (equal(action, "send")) {
            shell_answer(client, &reply);
            close_client(&client, sinks);
        }
        keeper->command = (struct shell_command){true,
                                                 client < 0,
                                                 client,
                                                 {sinks[0], sinks[1]},
                                                 *keeper->defaults,
                                                 .next_signal_at = NONE,
                                                 .arena = mark};
        command_begin(&keeper->command, &keeper->bash, keeper->run, &words);
        restart_expiry(keeper);
        return;
    }
    if (equal(action, "stop") && keeper->stopper < 0) {
        keeper->stopper = fcntl(client, F_DUPFD_CLOEXEC, 3);
        sandbox_stop(&keeper->run->sandbox, STOP_SIGNAL, SIGHUP);
    } else if (client >= 0 && !equal(action, "stop")) {
        answer_at_once(keeper, action, words.items[1], &reply);
        shell_answer(client, &reply);
    }
    if (is_activity)
        restart_expiry(keeper);
    close_client(&client, sinks);
    arena_release(mark);
}

static void watch_command(struct keeper *keeper, bool client_gone)
{
    struct shell_command *command = &keeper->command;
    const struct display *displays = command->job.output.displays;
    bool reader_gone = !command->signals_sent && (displays[0].error || displays[1].error);
    if (client_gone)
        close_fd(&command->client);
    if (job_must_stop(&command->job) || client_gone || reader_gone ||
        monotonic_us() >= command->next_signal_at)
        command_interrupt(command, &keeper->bash, STOP_SIGNAL);
}

static void keep_newlines_plain(int terminal)
{
    struct termios modes;
    if (tcgetattr(terminal, &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)ONLCR;
        tcsetattr(terminal, TCSANOW, &modes);
    }
}

static void poll_keeper(const struct keeper *keeper, struct pollfd events[KEEPER_FDS])
{
    const struct bash *bash = &keeper->bash;
    int sources[] = {keeper->run->sandbox.terminal, bash->leftovers};
    events[LISTENER] = (struct pollfd){bash->pid ? keeper->listener : -1, POLLIN, 0};
    events[STATUSES] =
        (struct pollfd){keeper->run->sandbox.confined ? bash->statuses : -1, POLLIN, 0};
    events[CLIENT] = (struct pollfd){client_waits(keeper) ? keeper->command.client : -1, POLLIN, 0};
    screen_poll(&keeper->screen, sources, events + SCREEN);
}

/* Returns whether the sandbox still runs. */
static bool take_turn(struct keeper *keeper)
{
    struct run *run = keeper->run;
    struct shell_command *command = &keeper->command;
    struct pollfd events[KEEPER_FDS];
    poll_keeper(keeper, events);
    int64_t due = command->active ? MIN(command->next_signal_at, job_due(&run->job)) : NONE;
    enum sandbox_event event = run_wait(run, command->active ? &command->job : &run->job,
                                        (struct extra_events){events, KEEPER_FDS, due});
    if (event == SANDBOX_OVER)
        return false;
    if (event == SANDBOX_TERMINAL)
        keep_newlines_plain(run->sandbox.terminal);
    screen_pump(&keeper->screen, events + SCREEN, &run->job.facts.failure);
    if (command->active)
        watch_command(keeper, events[CLIENT].revents);
    if (events[STATUSES].revents)
        take_statuses(keeper);
    if (command->job.output.failed) /* its processes may still be writing */
        run->job.facts.failure = command->job.facts.failure;
    if (events[LISTENER].revents)
        take_request(keeper);
    if (job_must_stop(&run->job))
        sandbox_stop(&run->sandbox, run->job.facts.ending.stop_reason,
                     keeper->defaults->kill_after ? SIGTERM : SIGKILL);
    return true;
}

/*
 * Commands run from PROMPT_COMMAND, where bash keeps its notices about background jobs for the
 * terminal. An interrupt starts PROMPT_COMMAND again, which then only reports.
 */
#define OPENING                                                                                    \
    "trap 'builtin set +e; builtin trap - INT; builtin kill -INT $$' %d; "                         \
    "set +H +o history; _tsjail_job=0 _tsjail_next=; readonly PROMPT_COMMAND='_tsjail_last=$?; "   \
    "if [[ $_tsjail_next ]]; then _tsjail_now=$_tsjail_next _tsjail_next=; "                       \
    "builtin eval -- \"$_tsjail_now\"; _tsjail_last=$?; fi; "                                      \
    "builtin echo $_tsjail_job $_tsjail_last $$ >&%d; PS1= PS2='\n"

/* bash's end for its statuses gets a number that its commands are unlikely to want. */
static int open_pipes(struct bash *bash, struct process *process)
{
    enum { FIRST_BASH_FD = 200 };
    int ends[2];
    if ((bash->leftovers = epoll_create1(EPOLL_CLOEXEC)) < 0 || pipe2(ends, O_CLOEXEC) < 0 ||
        fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
        (bash->status_fd = fcntl(ends[1], F_DUPFD, FIRST_BASH_FD)) < 0)
        return -1;
    close(ends[1]);
    bash->statuses = ends[0];
    APPEND(&process->kept_fds, bash->status_fd);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    process->stdio[0] = ends[0];
    bash->input = ends[1];
    fcntl(bash->input, F_SETPIPE_SZ, INPUT_ROOM);
    const char *opening = arena_format(OPENING, INTERRUPT_SIGNAL, bash->status_fd);
    return write_all(bash->input, opening, strlen(opening)) < 0
               ? -1
               : fcntl(bash->input, F_SETFL, O_NONBLOCK);
}

static int launch_bash(struct keeper *keeper, struct error *error)
{
    struct run *run = keeper->run;
    struct exec_args *command = &run->job.facts.command;
    struct process bash = {.stdio = {-1, ON_TERMINAL, ON_TERMINAL}, .is_lasting = true};
    if (!equal(command->argv.items[0], "bash"))
        return fail(error, "a lasting shell needs bash, and there is none");
    command->argv = split("bash --norc --noprofile --noediting -i", " ");
    command->env = with_variable(&command->env, "PS1=");
    limits_outlast_caller(&run->sandbox.limits);
    if (run_admit(run) < 0)
        return -1;
    if (open_pipes(&keeper->bash, &bash) < 0)
        return fail_errno(error, "cannot make the shell's pipes");
    if (run_launch(run, &bash) < 0)
        return -1;
    /* Each command that leaves a background process keeps two descriptors in use. */
    struct rlimit files = {0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    run->job.facts.time_allowed_ms = keeper->idle_ms;
    return 0;
}

static void end_last_command(struct keeper *keeper)
{
    const struct ending *sandbox = &keeper->run->sandbox.ending;
    struct facts *facts = &keeper->command.job.facts;
    if (!keeper->command.active)
        return;
    facts->ending.stop_reason = facts->ending.stop_reason ?: sandbox->stop_reason;
    if (!facts->failure.message[0])
        facts->failure = keeper->run->job.facts.failure;
    APPEND(&facts->notices, "the shell has ended: start it again for more commands");
    command_end(&keeper->command, &keeper->bash, sandbox->wait_status);
}

int shell_keep(struct run *run, const struct spec *spec, const char *name, int64_t idle_ms,
               void (*ready)(const struct run *))
{
    struct spec defaults = *spec;
    struct keeper keeper = {run, &defaults, idle_ms, ready, .listener = -1, .stopper = -1};
    struct error *error = &run->job.facts.failure;
    struct spec *own_spec = arena_alloc(sizeof *own_spec);
    *own_spec = *spec;
    own_spec->script = arena_format("# the lasting shell %s", name);
    own_spec->timeout = own_spec->idle_timeout = NONE;
    run_init(run, own_spec);
    defaults.isolation = own_spec->isolation;
    defaults.workspace_mode = own_spec->workspace_mode;
    struct spec lasting = defaults;
    lasting.persist = true; /* as its processes outlive each command's deadline */
    run->as_asked = &lasting;
    run->is_lasting = true;
    run->job.output.displays[0].fd = run->job.output.displays[1].fd = -1;
    if (screen_open(&keeper.screen, &run->masks) < 0)
        error_set_errno(error, "cannot make the shell's pipes");
    if (run_prepare(run) == 0 && (keeper.listener = shell_listen(name, error)) >= 0 &&
        launch_bash(&keeper, error) == 0)
        while (take_turn(&keeper))
            continue;
    sandbox_collect(&run->sandbox);
    if (keeper.listener >= 0)
        shell_unlisten(name);
    end_last_command(&keeper);
    screen_close(&keeper.screen);
    run_record(run);
    run_close(run);
    shell_answer(keeper.stopper, &(struct shell_reply){0});
    return keeper.bash.pid ? 0 : -1;
}
