/* From what happened to a status, an exit code and the lines that explain them. */
#include <signal.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "run/parts.h"
#include "spec/options.h"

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

/* The kernel keeps no count of these refusals, but its signals and process table show them. */
static void infer_breaches(struct run *run)
{
    struct limit *of = run->limits.of;
    int64_t tasks = MAX(run->limits.most_tasks, run->ending.detail + 1);
    if (of[LIMIT_PIDS].by == BY_RLIMIT || of[LIMIT_PIDS].by == BY_KERNEL)
        of[LIMIT_PIDS].hit = tasks > 1 && tasks >= of[LIMIT_PIDS].value;
    if (of[LIMIT_FILE_SIZE].by != BY_NONE)
        of[LIMIT_FILE_SIZE].hit = run->result.signal == SIGXFSZ;
}

static void judge_limits(struct run *run)
{
    struct result *result = &run->result;
    if (result->exit_status && run->stop_reason != STOP_LIMIT)
        infer_breaches(run);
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
    NOTICE(run, "timed out after %s%s: raise --%s if the work needs longer",
           format_duration(run->stop_reason == STOP_IDLE ? run->spec->idle_timeout
                                                         : run->time_allowed),
           run->stop_reason == STOP_IDLE ? " without output" : "", option);
}

static void note_watched_paths(struct run *run)
{
    FOR_EACH(watched, &run->plan.watched) {
        enum watched_change change = watched_look(watched);
        if (change == WATCHED_SAME)
            continue;
        APPEND(&run->result.changed_paths, watched->path);
        if (watched->hidden)
            NOTICE(run, "the host replaced %s during the run, so the command may have seen it",
                   watched->path);
        else
            NOTICE(run, "%s was %s during the run, and the host may act on it: review it first",
                   watched->path, change == WATCHED_CREATED ? "created" : "changed");
    }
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

static void judge_no_slot(struct run *run)
{
    run->result.status = STATUS_TIMEOUT;
    run->result.exit_status = EXIT_TIMEOUT;
    run->result.limit_hit = "max-concurrent";
    NOTICE(run,
           "the command never started: other runs held all %s slots for %s; raise --max-concurrent "
           "or --timeout",
           value_of(run, "max-concurrent"), value_of(run, "timeout"));
}

void judge(struct run *run)
{
    if (run->stop_reason == STOP_REFUSED) {
        judge_refusals(run);
        return;
    }
    if (run->stop_reason == STOP_NO_SLOT) {
        judge_no_slot(run);
        return;
    }
    if (judge_failure(run))
        return;
    read_wait_status(&run->result, run->ended ? run->ending.value : SIGKILL);
    judge_limits(run);
    judge_stop(run);
    judge_network(run);
    judge_refusals(run);
    judge_output(run);
    note_denied_calls(run);
    note_watched_paths(run);
    add_hint(run);
    if (run->ending.detail && run->result.status == STATUS_EXITED)
        NOTICE(run, "%d background process%s ended with the command: nothing outlives a run",
               run->ending.detail, run->ending.detail == 1 ? " was" : "es were");
}
