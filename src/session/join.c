/* A run's way into its session: it finds the keeper, or starts one, and gets a watcher from it. */
#include <errno.h>
#include <linux/audit.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "confine/confine.h"
#include "seccomp/filter.h"
#include "session/description.h"
#include "session/internal.h"

enum { PATIENCE_US = 30000000, PAUSE_US = 2000 };

/* Returns a connection. Fails with EAGAIN if another process is, or is about to be, the keeper. */
static int start_keeper(struct run *run, const char *key)
{
    int ends[2];
    AUTO_CLOSE lock = session_lock(key);
    AUTO_CLOSE listener = lock < 0 ? -1 : session_listen(key);
    if (listener < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE starter = ends[1];
    int side = detach("tsjail-keeper", (int[]){lock, listener, starter}, 3);
    if (side == 0)
        keep_session(run, key, (struct keeper_sockets){lock, listener, starter});
    if (side < 0)
        close_fd(&ends[0]);
    return ends[0];
}

static int fail_to_start(struct error *error)
{
    error_set_errno(error, "cannot start the session in %s", sessions_folder());
    return with_hint(error, "if tsjail runs in another sandbox, such as Codex's, switch that off");
}

/* Returns 1 with an answer, or 0 if it is worth another try: a keeper is starting or ending. */
static int ask_to_join(struct run *run, const char *key, struct keeper_answer *answer)
{
    struct facts *facts = &run->job.facts;
    int *keeper = &run->sandbox.keeper;
    bool starts = (*keeper = session_connect(key)) < 0;
    if (starts && (*keeper = start_keeper(run, key)) < 0)
        return errno == EAGAIN ? 0 : fail_to_start(&facts->failure);
    int status = keeper_ask(*keeper, KEEPER_JOIN, sched_getcpu(), answer);
    if (status == 0 && (answer->fds[KEEPER_WATCHER] >= 0 || answer->fds[KEEPER_FAILED] >= 0)) {
        if ((facts->started_session = starts && answer->fds[KEEPER_FAILED] < 0))
            APPEND(&facts->notices,
                   arena_format("started a new jail for the session \"%s\": it has no private "
                                "files or processes from earlier runs",
                                spec_session_name(facts->spec)));
        return 1;
    }
    keeper_answer_close(answer);
    close_fd(keeper);
    if ((status == 0 || errno == EPIPE) && !starts)
        return 0;
    if (errno != EPROTO)
        return fail_errno(&facts->failure, "cannot join the session");
    error_set(&facts->failure, "another version of tsjail started the session");
    return with_hint(&facts->failure, "end it with tsjail session stop %s",
                     shell_quoted(spec_session_name(facts->spec)));
}

static int reach_keeper(struct run *run, struct keeper_answer *answer)
{
    struct facts *facts = &run->job.facts;
    const char *key = session_key(spec_session_name(facts->spec), run->grants.workspace);
    strings words = {0};
    int status;
    for (int64_t deadline = monotonic_us() + PATIENCE_US;
         (status = ask_to_join(run, key, answer)) == 0 && monotonic_us() < deadline;)
        usleep(PAUSE_US);
    if (status == 0) {
        error_set(&facts->failure, "the session's last jail is still ending");
        return with_hint(&facts->failure, "try again, or choose another --session");
    }
    if (status < 0 || answer->fds[KEEPER_FAILED] < 0)
        return status;
    if (read_words(answer->fds[KEEPER_FAILED], &words) < 0 || words.count != 2)
        return fail(&facts->failure, "the session's jail did not start");
    error_set(&facts->failure, "%s", words.items[0]);
    return with_hint(&facts->failure, "%s", words.items[1]);
}

static int take(struct keeper_answer *answer, enum keeper_message kind)
{
    int fd = answer->fds[kind];
    answer->fds[kind] = -1;
    return fd;
}

static void take_jail(struct sandbox *sandbox, struct keeper_answer *answer,
                      const strings *description)
{
    strings notices = split(description->items[DESCRIBED_NOTICES], "\n");
    sandbox->channel = take(answer, KEEPER_WATCHER);
    sandbox->broker = take(answer, KEEPER_BROKER);
    sandbox->mounts = take(answer, KEEPER_MOUNTS);
    sandbox->proxy.questions = take(answer, KEEPER_QUESTIONS);
    sandbox->limits.proc.root = take(answer, KEEPER_ROOT);
    sandbox->limits.proc.one_job = true;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        sandbox->limits.of[kind].by =
            (enum enforcer)strtol(description->items[DESCRIBED_ENFORCERS + kind], NULL, 10);
    APPEND_ALL(sandbox->notices, &notices);
}

static void note_background_changes(struct sandbox *sandbox, int unwatched)
{
    strings time = {0};
    if (unwatched < 0 || read_words(unwatched, &time) < 0 || !time.count)
        return;
    strings changed = sandbox_changed_since(sandbox, strtoll(time.items[0], NULL, 10));
    FOR_EACH(path, &changed)
        APPEND(sandbox->notices, arena_format(CHANGED_IN_BACKGROUND, *path));
}

/* A plain run makes its first exec with a key. Here other commands could read that key. */
static int check_exec_is_allowed(const struct grants *grants, struct error *error)
{
    if (action_allows(
            filter_evaluate(&grants->syscalls, &(struct seccomp_data){SYS_execve, NATIVE_ARCH})))
        return 0;
    error_set(error, "--persist needs a syscall policy that allows execve");
    return with_hint(error, "choose another --seccomp, or drop --persist");
}

int session_join(struct run *run)
{
    struct error *error = &run->job.facts.failure;
    AUTO_ANSWER answer = keeper_no_answer();
    strings description = {0};
    if (run_resolve(run) < 0 || check_exec_is_allowed(&run->grants, error) < 0 ||
        reach_keeper(run, &answer) < 0)
        return -1;
    if (read_words(answer.fds[KEEPER_DESCRIPTION], &description) < 0 ||
        description.count < DESCRIBED_TERMS)
        return fail_errno(error, "cannot read the session's description");
    const char *private_folder = description.items[DESCRIBED_PRIVATE_FOLDER];
    if (run_plan_resolved(run, *private_folder ? private_folder : NULL) < 0)
        return -1;
    run->holds = *description.items[DESCRIBED_HOLDS];
    if (!run->holds) /* or a recorder has watched them */
        note_background_changes(&run->sandbox, answer.fds[KEEPER_UNWATCHED]);
    if (check_same_grants(&description, run->sandbox.plan, error) < 0)
        return -1;
    if (!run->job.facts.started_session)
        run->job.facts.told = split(description.items[DESCRIBED_TOLD], "\n");
    take_jail(&run->sandbox, &answer, &description);
    return sandbox_prepare(&run->sandbox, error);
}

void session_execute(struct run *run)
{
    run_to_end(run);
    run_record(run);
    if (run->sandbox.ending.left_running)
        start_tail(run);
    run_close(run);
}
