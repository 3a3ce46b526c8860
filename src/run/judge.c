/* From what happened to a status, an exit code and the lines that explain them. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "run/parts.h"
#include "spec/options.h"

#define NOTICE(run, ...) APPEND(&(run)->result.notices, arena_format(__VA_ARGS__))

static const char *value_of(const struct run *run, const char *option)
{
    return option_values(run->spec, option_named(option)).items[0].value;
}

static void read_wait_status(struct result *result, int status)
{
    if (WIFEXITED(status)) {
        result->status = STATUS_EXITED;
        result->exit_status = result->exit_code = WEXITSTATUS(status);
    } else {
        result->status = STATUS_SIGNALED;
        result->signal = WTERMSIG(status);
        result->exit_status = EXIT_SIGNAL_BASE + result->signal;
    }
}

static void judge_limits(struct run *run)
{
    struct result *result = &run->result;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS && !result->limit_hit; kind++) {
        if (!run->limits.of[kind].hit)
            continue;
        const char *option = limit_options[kind];
        result->limit_hit = option;
        NOTICE(run, "the command reached its limit of --%s %s: raise it if the work needs more",
               option, value_of(run, option));
        if (result->exit_status)
            result->status = kind == LIMIT_MEMORY ? STATUS_OUT_OF_MEMORY : STATUS_LIMIT;
    }
}

static void judge_stop(struct run *run)
{
    struct result *result = &run->result;
    if (run->stop_reason == STOP_SIGNAL && result->signal)
        result->status = STATUS_CANCELLED;
    if (run->stop_reason != STOP_DEADLINE && run->stop_reason != STOP_IDLE)
        return;
    const char *option = run->stop_reason == STOP_IDLE ? "idle-timeout" : "timeout";
    result->status = STATUS_TIMEOUT;
    result->exit_status = EXIT_TIMEOUT;
    result->exit_code = -1;
    result->limit_hit = result->limit_hit ? result->limit_hit : option;
    NOTICE(run, "timed out after %s%s: raise --%s if the work needs longer", value_of(run, option),
           run->stop_reason == STOP_IDLE ? " without output" : "", option);
}

static void note_output(struct run *run, const struct stream *stream)
{
    const struct cutter *cut = &stream->pipeline.shown_cut;
    if (cutter_overflowed(cut))
        NOTICE(run,
               "%s was cut to its head and tail (%" PRId64 " bytes in all): raise --%s to see more",
               stream->name, stream->pipeline.bytes,
               cut->bytes > cut->max_bytes ? "max-output" : "max-lines");
}

static void note_denied_calls(struct run *run)
{
    strings names = {0};
    FOR_EACH(denial, &run->result.denials)
        if (equal(denial->kind, "syscall"))
            APPEND(&names, denial->what);
    if (names.count && run->result.exit_status)
        NOTICE(run, "the syscall policy denied %s", join(&names, ", "));
    if (run->result.signal == SIGSYS)
        NOTICE(run,
               "the syscall filter killed the command: 32-bit programs do not run in the jail");
}

static bool judge_failure(struct run *run)
{
    struct result *result = &run->result;
    int exit_status = EXIT_OWN_FAILURE;
    if (run->failure.kind == MESSAGE_FAILED)
        word_launch_failure(run, &result->error);
    else if (run->failure.kind == MESSAGE_EXEC_FAILED)
        exit_status = word_exec_failure(run, &result->error);
    else if (!result->error.message[0] && !run->ended && run->stop_reason == STOP_NONE)
        error_set(&result->error, "the jail's init was killed, and the command with it");
    if (!result->error.message[0])
        return false;
    result->status = STATUS_ERROR;
    result->exit_status = exit_status;
    return true;
}

void judge(struct run *run)
{
    if (judge_failure(run))
        return;
    read_wait_status(&run->result, run->ended ? run->ending.value : SIGKILL);
    judge_limits(run);
    judge_stop(run);
    note_output(run, &run->streams[0]);
    note_output(run, &run->streams[1]);
    note_denied_calls(run);
    if (run->ending.detail && run->result.status == STATUS_EXITED)
        NOTICE(run, "%d background process%s ended with the command: nothing outlives a run",
               run->ending.detail, run->ending.detail == 1 ? " was" : "es were");
}
