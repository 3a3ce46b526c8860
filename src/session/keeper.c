#include "session/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/socket_file.h"
#include "base/units.h"
#include "session/description.h"

/* Places among the poll events. */
enum { SIGNALS, LISTENER, LOG, SANDBOX, CLIENTS = SANDBOX + SANDBOX_FDS };

static void stop_listening(struct keeper *keeper)
{
    if (keeper->listener >= 0)
        session_unlisten(keeper->key);
    close_fd(&keeper->listener);
}

void end_session(struct keeper *keeper, enum stop_reason reason, int signal)
{
    stop_listening(keeper);
    sandbox_stop(keeper->sandbox, reason, signal);
    close_fd(&keeper->sandbox->spawner); /* which ignores signals, and leaves at this */
}

static int64_t expiry(const struct keeper *keeper)
{
    return keeper->listener < 0 || count_clients(keeper, CLIENT_RUNS_COMMAND)
               ? NONE
               : time_after(keeper->idle_since, keeper->idle_ms);
}

static void add_client(struct keeper *keeper, int connection)
{
    if (connection >= 0)
        keeper->clients[keeper->client_count++] = (struct client){connection};
}

static void serve_clients(struct keeper *keeper, const struct pollfd *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < keeper->client_count; i++)
        if (events[i].revents)
            serve_client(keeper, &keeper->clients[i]);
    for (size_t i = 0; i < keeper->client_count; i++)
        if (keeper->clients[i].connection >= 0)
            keeper->clients[kept++] = keeper->clients[i];
    keeper->client_count = kept;
}

/* While only background processes run, nobody is there to be asked about a host. */
static bool pump_sandbox(struct sandbox *sandbox, const struct pollfd *events)
{
    enum sandbox_event event = sandbox_pump(sandbox, events);
    struct destination host;
    int unanswered = event == SANDBOX_QUESTION ? sandbox_next_question(sandbox, &host) : -1;
    close_fd(&unanswered);
    return event != SANDBOX_OVER;
}

/* Returns whether the jail still runs. */
static bool take_turn(struct keeper *keeper, int signals)
{
    static struct pollfd events[CLIENTS + MOST_CLIENTS];
    struct sandbox *sandbox = keeper->sandbox;
    struct signalfd_siginfo received;
    events[SIGNALS] = (struct pollfd){signals, POLLIN, 0};
    events[LISTENER] =
        (struct pollfd){keeper->client_count < MOST_CLIENTS ? keeper->listener : -1, POLLIN, 0};
    events[LOG] = (struct pollfd){keeper->log.pipe[0], POLLIN, 0};
    sandbox->leaves_questions = count_clients(keeper, CLIENT_RUNS_COMMAND);
    sandbox_poll(sandbox, events + SANDBOX);
    for (size_t i = 0; i < keeper->client_count; i++)
        events[CLIENTS + i] = (struct pollfd){keeper->clients[i].connection, POLLIN, 0};
    if (poll_until(events, CLIENTS + keeper->client_count,
                   MIN(expiry(keeper), sandbox_due(sandbox))) < 0 ||
        !pump_sandbox(sandbox, events + SANDBOX))
        return false;
    if (events[LOG].revents)
        log_pump(&keeper->log);
    serve_clients(keeper, events + CLIENTS);
    if (events[LISTENER].revents && keeper->listener >= 0)
        add_client(keeper, accept_own_user(keeper->listener, SOCK_NONBLOCK));
    if (events[SIGNALS].revents && read(signals, &received, sizeof received) > 0)
        end_session(keeper, STOP_SIGNAL, SIGTERM);
    else if (monotonic_us() >= expiry(keeper))
        end_session(keeper, STOP_IDLE, SIGTERM);
    else if (sandbox->ending.stop_reason)
        stop_listening(keeper);
    return true;
}

static int watch_for_stop(void)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    return signalfd(-1, &stopping, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int launch_spawner(struct sandbox *sandbox, struct error *error)
{
    struct process spawner = {.stdio = {-1, -1, -1}, .is_lasting = true};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot make the session's socket");
    AUTO_CLOSE requests = spawner.job_requests = ends[1];
    sandbox->spawner = ends[0];
    fcntl(sandbox->spawner, F_SETFL, O_NONBLOCK); /* a command can hold the spawner up */
    APPEND(&spawner.kept_fds, requests);
    if (sandbox_start(sandbox, &spawner, error) < 0)
        return -1;
    for (struct pollfd events[SANDBOX_FDS]; !sandbox->confined;) {
        sandbox_poll(sandbox, events);
        if (poll_until(events, SANDBOX_FDS, sandbox_due(sandbox)) < 0 ||
            sandbox_pump(sandbox, events) == SANDBOX_OVER)
            return -1;
    }
    return 0;
}

static int start_jail(struct keeper *keeper, struct run *run, struct error *error)
{
    struct sandbox *sandbox = keeper->sandbox;
    struct rlimit files = {0};
    /* Each command adds the covers that its recorder chooses. */
    if (run_plan_resolved(run, NULL) < 0 ||
        (run->holds && sandbox_use_covers(sandbox, &(covers){0}, error) < 0))
        return -1;
    strings told = run->job.facts.spec->quiet ? (strings){0} : *sandbox->notices;
    *sandbox->notices = (strings){0}; /* each run finds those for itself */
    make_guarded_paths(&run->grants);
    if (sandbox_prepare(sandbox, error) < 0)
        return -1;
    limits_outlast_caller(&sandbox->limits);
    if (sandbox_open_layer(sandbox, error) < 0 || launch_spawner(sandbox, error) < 0)
        return -1;
    strings description = describe_session(sandbox, &told);
    if ((keeper->description = memory_file("", 0)) < 0 ||
        write_words(keeper->description, &description) < 0 || log_open(&keeper->log) < 0)
        return fail_errno(error, "cannot start the session");
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) /* only now, so that commands keep the caller's */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return 0;
}

/* Each client's question, whether it has been asked yet or not, gets this answer. */
static void say_farewell(struct keeper *keeper, const struct error *failure)
{
    strings events = sandbox_events_as_words(keeper->sandbox);
    strings changed = keeper->unwatched_since
                          ? sandbox_changed_since(keeper->sandbox, keeper->unwatched_since)
                          : (strings){0};
    for (size_t i = 0; i < keeper->client_count; i++) {
        int connection = keeper->clients[i].connection;
        if (failure)
            send_failure(connection, failure);
        keeper_send_words(connection, KEEPER_FILE, &events);
        keeper_send_words(connection, KEEPER_CHANGED, &changed);
        keeper_send(connection, KEEPER_DONE, -1);
    }
}

void keep_session(struct run *run, const char *key, struct keeper_sockets sockets)
{
    static struct keeper keeper;
    struct sandbox *sandbox = &run->sandbox;
    struct error *error = &run->job.facts.failure;
    int signals = watch_for_stop();
    keeper = (struct keeper){sandbox, key, sockets.listener,
                             .idle_ms = run->job.facts.spec->session_idle};
    add_client(&keeper, sockets.starter);
    bool started = start_jail(&keeper, run, error) == 0;
    keeper.idle_since = monotonic_us();
    for (bool runs = started; runs;) {
        const void *mark = arena_mark();
        runs = take_turn(&keeper, signals);
        arena_release(mark);
    }
    stop_listening(&keeper);
    sandbox_collect(sandbox);
    if (!started)
        sandbox_diagnose(sandbox, error);
    sandbox_drain(sandbox, 0, signals);
    sandbox_close(sandbox);
    close_fd(&sockets.lock);
    say_farewell(&keeper, started ? NULL : error);
    _exit(0);
}
