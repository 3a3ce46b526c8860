/* Holds a run to its command rules: the first program before the clone, and each later one. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"
#include "base/host.h"
#include "base/mask.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/approval.h"
#include "run/exec_call.h"
#include "run/parts.h"

enum { MOST_QUESTIONS = 16, MOST_WRAPPERS = 16, SHOWN_COMMAND = 200, WOKE_ITSELF_US = 200000 };

static strings what_it_could_change(const struct run *run)
{
    strings changes = {0};
    FOR_EACH(mount, &run->plan.mounts)
        if (mount->kind == MOUNT_BIND && mount->writable &&
            !plan_is_writable(&run->plan, path_parent(mount->path)))
            APPEND(&changes, arena_format("files in %s", mount->path));
    if (run->spec->host_network)
        APPEND(&changes, "whatever the host's network reaches");
    FOR_EACH(port, &run->spec->host_ports)
        APPEND(&changes, arena_format("the host's service on port %s", port->value));
    return changes;
}

/* An approval is for these words in this folder. */
static const char *request_key(const struct command *command)
{
    return arena_format("%s %s %s", shell_quoted_exactly(command->cwd),
                        shell_quoted_exactly(command->real ?: ""),
                        shell_line_exactly(&command->argv));
}

static void refuse(struct permission *permission, enum status status, const struct error *why)
{
    if (permission->refusal == STATUS_RUNNING) {
        permission->refusal = status;
        permission->why = *why;
    }
}

static void refuse_by_rule(struct run *run, const struct command *command,
                           const struct verdict *verdict)
{
    struct error why;
    const char *rule = verdict->rule ? arena_format(" by the rule [%s]", verdict->rule) : "";
    error_set(&why, "%s is denied%s%s%s", excerpt(shell_line(&command->argv), SHOWN_COMMAND), rule,
              verdict->reason ? ": " : "", verdict->reason ?: "");
    error_hint(&why, "find another way, or have the user change %s",
               verdict->policy ? arena_format("the policy (%s)", verdict->policy) : "--policy");
    refuse(&run->permission, STATUS_DENIED, &why);
}

static bool ask(struct run *run, const struct command *command, const struct verdict *verdict)
{
    struct permission *permission = &run->permission;
    struct approval_request request = {"run",         command->argv,   command->cwd,
                                       verdict->rule, verdict->reason, what_it_could_change(run),
                                       command->real};
    struct error why;
    if (!request.changes.count)
        APPEND(&request.changes, run->spec->workspace_mode == WORKSPACE_STAGE
                                     ? "only the stage"
                                     : "no file of the host");
    int64_t began = monotonic_us(), cpu_before = scan_processes(run->limits.proc).cpu_us;
    enum answer answer = ask_approver(run->spec, &run->plan.trust, &request, run->signals, &why);
    display_start_line();
    int64_t waited = monotonic_us() - began;
    if (scan_processes(run->limits.proc).cpu_us - cpu_before > WOKE_ITSELF_US)
        waited = 0; /* it used the wait to work, by sending itself SIGCONT */
    run->deadline += run->deadline == NONE ? 0 : waited;
    run->last_output += waited;
    permission->questions++;
    if (answer != ANSWER_NONE)
        permission->approver = run->spec->approver ?: "tty";
    if (answer != ANSWER_YES)
        refuse(permission, answer == ANSWER_NO ? STATUS_DENIED : STATUS_NEEDS_APPROVAL, &why);
    APPEND(answer == ANSWER_YES ? &permission->granted : &permission->refused,
           request_key(command));
    return answer == ANSWER_YES;
}

static void note_verdict(struct permission *permission, const struct verdict *verdict)
{
    if (verdict->decision > permission->verdict.decision)
        permission->verdict = *verdict;
}

static void note_denial(struct run *run, const struct command *command)
{
    result_add_denial(&run->result, "command", excerpt(shell_line(&command->argv), SHOWN_COMMAND));
}

static struct verdict with_interpreters(const command_policies *policies, struct verdict verdict,
                                        commands interpreters)
{
    FOR_EACH(interpreter, &interpreters) {
        struct verdict other = judge_by_rules_alone(policies, interpreter);
        verdict = other.decision > verdict.decision ? other : verdict;
    }
    return verdict;
}

static struct verdict judge_planned_command(const struct run *run, struct command *innermost)
{
    const command_policies *policies = &run->permission.policies;
    struct verdict verdict = {DECISION_ALLOW};
    strings argv = run->plan.argv;
    for (int depth = 0; argv.count && verdict.decision == DECISION_ALLOW && depth < MOST_WRAPPERS;
         depth++) {
        *innermost = command_from_host(&run->plan, argv);
        verdict = policies->count ? judge_command(policies, innermost) : verdict;
        if (policies->count)
            verdict =
                with_interpreters(policies, verdict, interpreters_from_host(&run->plan, innermost));
        argv = policies->count ? unwrap_command(innermost) : (strings){0};
    }
    return verdict;
}

/* A run that asks nothing needs no approver, so one that can't be trusted does not stop it. */
static void note_approver(struct run *run, const char *path)
{
    struct error distrust;
    APPEND(&run->files_read, path);
    if (trust_host_program(&run->plan.trust, &(struct host_program){(const char *[]){path, NULL}},
                           &distrust) < 0)
        APPEND(&run->plan.notices, arena_format("the approver can't be asked: %s; %s",
                                                distrust.message, distrust.hint));
}

int load_command_rules(struct run *run, struct error *error)
{
    const char *approver = NULL;
    if (approver_check(run->spec, &approver, error) < 0)
        return with_place(error, "%s", spec_origin(run->spec, "approver").place);
    if (approver)
        note_approver(run, approver);
    if (command_policies_load(run->spec, &run->permission.policies, error) < 0)
        return -1;
    FOR_EACH(policy, &run->permission.policies)
        if (policy->path)
            APPEND(&run->files_read, policy->path);
    return 0;
}

void judge_first_command(struct run *run)
{
    struct permission *permission = &run->permission;
    if (equal(run->spec->approver, "allow-all"))
        NOTICE(run, "warning: --approver allow-all approves every request unseen");
    if (!run->plan.argv.count || (!permission->policies.count && !run->spec->confirm_changes))
        return;
    permission->verdict = judge_planned_command(run, &permission->first);
    if (permission->verdict.decision != DECISION_DENY && run->spec->confirm_changes &&
        what_it_could_change(run).count) {
        permission->verdict =
            (struct verdict){DECISION_ASK, "confirm-changes", .reason = "it can change the host",
                             permission->verdict.timeout};
        permission->first = command_from_host(&run->plan, run->plan.argv);
    }
    if (!permission->policies.count)
        return;
    /* What starts must be what was judged, even if a stage has put another earlier on PATH. */
    const char *judged = command_from_host(&run->plan, run->plan.argv).path;
    if (judged) {
        run->plan.programs = (strings){0};
        APPEND(&run->plan.programs, judged);
    }
    plan_executables(run);
}

int permit_first_command(struct run *run)
{
    struct permission *permission = &run->permission;
    const struct verdict *verdict = &permission->verdict;
    if (verdict->decision == DECISION_DENY)
        refuse_by_rule(run, &permission->first, verdict);
    if (verdict->decision == DECISION_ASK && ask(run, &permission->first, verdict) &&
        permission->first.argv.items == run->plan.argv.items)
        permission->granted.count = 0; /* used up by the launch itself */
    if (permission->refusal == STATUS_RUNNING)
        return 0;
    note_denial(run, &permission->first);
    run->stop_reason = STOP_REFUSED;
    return -1;
}

/* A rule's deadline replaces the run's, but never outlasts one that was given as a flag. */
int64_t permitted_time(const struct run *run, const struct verdict *verdict)
{
    if (!verdict->timeout)
        return run->spec->timeout;
    return origin_is_flag(spec_origin(run->spec, "timeout"))
               ? MIN(verdict->timeout, run->spec->timeout)
               : verdict->timeout;
}

/* The jail is stopped while the question is open, since nothing watches it meanwhile. */
static int ask_while_stopped(struct run *run, const struct command *command,
                             const struct verdict *verdict)
{
    struct permission *permission = &run->permission;
    if (strings_contain(&permission->refused, request_key(command)) ||
        permission->questions >= MOST_QUESTIONS)
        return EACCES;
    if (!strings_contain(&permission->granted, request_key(command))) {
        signal_jail(run, MESSAGE_SIGNAL_ALL, SIGSTOP);
        ask(run, command, verdict);
        signal_jail(run, MESSAGE_SIGNAL_ALL, SIGCONT);
    }
    FOR_EACH(grant, &permission->granted)
        if (equal(*grant, request_key(command)))
            permission->grant_in_use = grant;
    return permission->grant_in_use ? LET_IT_RUN : EACCES;
}

static void extend_deadline(struct run *run, const struct verdict *verdict)
{
    int64_t allowed = permitted_time(run, verdict);
    if (verdict->timeout && run->deadline != NONE && allowed > run->time_allowed) {
        run->deadline += (allowed - run->time_allowed) * 1000;
        run->time_allowed = allowed;
    }
}

int judge_exec(struct run *run, const struct seccomp_notif *request)
{
    const command_policies *policies = &run->permission.policies;
    const void *mark = arena_mark();
    struct command command;
    commands interpreters = {0};
    struct verdict verdict = {DECISION_DENY, .reason = "it has no file that a rule could name"};
    int cause = read_exec_call(&run->plan, request, &command, &interpreters);
    if (!caller_still_waits(run, request))
        cause = ESRCH;
    if (!cause && command.real)
        verdict = with_interpreters(policies, judge_command(policies, &command), interpreters);
    if (cause || verdict.decision == DECISION_ALLOW) {
        extend_deadline(run, &verdict);
        arena_release(mark);
        return cause ?: LET_IT_RUN;
    }
    note_verdict(&run->permission, &verdict);
    cause = verdict.decision == DECISION_ASK ? ask_while_stopped(run, &command, &verdict) : EACCES;
    if (cause == LET_IT_RUN)
        extend_deadline(run, &verdict);
    if (cause != EACCES)
        return cause;
    refuse_by_rule(run, &command, &verdict);
    note_denial(run, &command);
    /* Each refusal is kept, so they can't be allowed to go on for ever. */
    if ((run->permission.bytes_refused += 4096 + 8 * (int64_t)strlen(request_key(&command))) >
        16 * MIB)
        stop_jail(run, STOP_LIMIT, SIGKILL);
    return EACCES;
}

void judge_refusals(struct run *run)
{
    const struct permission *permission = &run->permission;
    struct result *result = &run->result;
    if (permission->refusal == STATUS_RUNNING)
        return;
    if (run->stop_reason == STOP_REFUSED ||
        (result->status == STATUS_EXITED && result->exit_code)) {
        result->status = permission->refusal;
        result->exit_status = EXIT_REFUSED;
        result->error = permission->why;
    } else {
        NOTICE(run, "%s", permission->why.message);
    }
}
