#include "run/run.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "plan/isolation.h"
#include "run/internal.h"
#include "spec/config.h"

void run_init(struct run *run, struct spec *spec)
{
    *run = (struct run){.recorder = {-1, -1},
                        .holds = spec_holds_changes(spec),
                        .exports_from = -1,
                        .step_files = -1};
    job_init(&run->job, spec,
             (struct job_context){&run->sandbox, &run->grants, &run->masks, &run->store, -1});
    sandbox_init(&run->sandbox, spec, run->job.facts.id, &run->job.facts.notices);
    if (output_policy_load(&run->masks, spec, &run->job.facts.failure) == 0)
        isolation_settle(spec, &run->job.facts.failure);
}

static int load_schema(struct run *run, struct error *error)
{
    const struct spec *spec = run->job.facts.spec;
    struct config_file file;
    if (spec->schema && (config_read(spec->schema, &file, error) < 0 ||
                         schema_parse(spec->schema, file.text, &run->schema, error) < 0))
        return with_place(error, "%s", spec_origin(spec, "schema").place);
    run->job.output.setup.schema = run->schema;
    return 0;
}

static void warn_of_unmasked_secrets(struct facts *facts)
{
    const struct spec *spec = facts->spec;
    if (spec->raw && (spec_callers_secrets(spec).count || spec->secrets_from.count ||
                      spec->redact.count || spec->redact_sets.count))
        APPEND(&facts->notices,
               arena_format(
                   "under --%s, secrets are masked only in the audit row, not in what you see",
                   spec->tty ? "tty" : "raw"));
}

int run_check_ceilings(const struct run *run, struct job *job, const struct spec *asked)
{
    struct facts *facts = &job->facts;
    struct grants grants = run->grants;
    grants.spec = asked;
    const char *key = ceilings_exceeded(&run->ceilings, &grants, &facts->failure);
    if (!key)
        return 0;
    facts->permission =
        (struct permission){{DECISION_DENY, "ceiling"}, NULL, REFUSAL_DENIED, facts->failure};
    facts->ending.stop_reason = STOP_REFUSED;
    facts_add_denial(facts, "ceiling", key, 1);
    return -1;
}

/* Threat: the very option that was refused keeps the refusal out of the record. */
static void record_as_ceiling_says(struct run *run)
{
    const struct spec *ceiling = ceilings_trusted(&run->ceilings) ?: &(struct spec){0};
    struct spec *spec = arena_alloc(sizeof *spec);
    *spec = *run->job.facts.spec;
    spec->no_audit = spec->dry_run || (spec->no_audit && ceiling->no_audit);
    if (ceiling->audit_db || !origin_is_caller(spec_origin(spec, "audit-db")))
        spec->audit_db = ceiling->audit_db;
    run->job.facts.spec = spec;
}

int run_resolve(struct run *run)
{
    const struct spec *spec = run->job.facts.spec;
    struct error *error = &run->job.facts.failure;
    strings rule_files = {0};
    APPEND_ALL(&rule_files, &run->masks.stored.files);
    if (error->message[0] || ceilings_load(&run->ceilings, spec, &rule_files, error) < 0 ||
        grants_resolve(&run->grants, spec, &rule_files, error) < 0 ||
        ceilings_resolve(&run->ceilings, &run->grants, error) < 0)
        return -1;
    if (run_check_ceilings(run, &run->job, run->as_asked ?: spec) == 0)
        return load_schema(run, error);
    record_as_ceiling_says(run);
    return -1;
}

int run_plan_resolved(struct run *run, const char *private_folder)
{
    struct job *job = &run->job;
    struct error *error = &job->facts.failure;
    struct plan_options how = {job->observe_call, private_folder};
    if (sandbox_plan(&run->sandbox, plan_build(&run->grants, how, error), error) < 0)
        return -1;
    warn_of_unmasked_secrets(&job->facts);
    job_plan(job);
    return 0;
}

int run_plan(struct run *run)
{
    return run_resolve(run) < 0 ? -1 : run_plan_resolved(run, NULL);
}

int run_prepare(struct run *run)
{
    return run_plan(run) < 0 ? -1 : sandbox_prepare(&run->sandbox, &run->job.facts.failure);
}

/* The audit row is written first, so that a run that waits can be seen waiting. */
static int wait_for_slot(struct run *run)
{
    struct facts *facts = &run->job.facts;
    if (facts->spec->max_concurrent == NONE)
        return 0;
    if (job_record_start(&run->job) < 0)
        return -1;
    int taken = slot_take(&run->sandbox.limits, facts->spec->max_concurrent, facts->spec->timeout,
                          &facts->failure);
    if (taken == 0)
        facts->ending.stop_reason = STOP_NO_SLOT;
    return taken > 0 ? 0 : -1;
}

void make_guarded_paths(const struct grants *grants)
{
    FOR_EACH(file, &grants->audit_files)
        if (make_folders(path_parent(*file)) == 0)
            mknod(*file, S_IFREG | 0600, 0);
    FOR_EACH(folder, &grants->reserved) {
        AUTO_CLOSE parent = open_no_links(AT_FDCWD, path_parent(*folder), O_PATH | O_DIRECTORY, 0);
        mkdirat(parent, path_name(*folder), 0777);
    }
}

/* Everything that may wait, or say no, before there is a jail. */
int run_admit(struct run *run)
{
    struct job *job = &run->job;
    if (job->facts.failure.message[0] || job_permit(job) < 0 || wait_for_slot(run) < 0 ||
        sandbox_open_layer(&run->sandbox, &job->facts.failure) < 0 || job_fetch_secrets(job) < 0)
        return -1;
    if (run->grants.audit_files.count && job_record_start(job) < 0)
        return -1;
    make_guarded_paths(&run->grants);
    return start_recording(run);
}

int run_launch(struct run *run, struct process *first)
{
    struct job *job = &run->job;
    first->leaves_files = github_redirect(run) || job->facts.spec->exports.count;
    first->command = job_command_inside(job);
    APPEND_ALL(&first->kept_fds, &run->grants.kept_fds);
    if (first->stdio[1] == ON_TERMINAL)
        first->window = window_size();
    if ((job->context.interrupt = watch_signals()) < 0)
        return fail_errno(&job->facts.failure, "cannot watch for signals");
    /* The row is written while init builds the root. */
    if (sandbox_start(&run->sandbox, first, &job->facts.failure) < 0 || job_record_start(job) < 0)
        return -1;
    struct error error;
    if (export_prepare(run, &error) < 0 || github_prepare(run, &error) < 0) {
        if (run->sandbox.failure.kind == MESSAGE_NONE) /* or that says why */
            job->facts.failure = error;
        return -1;
    }
    sandbox_release(&run->sandbox);
    job_start_clock(job);
    return 0;
}

static int launch_command(struct run *run)
{
    if (run->job.facts.spec->tty)
        return run_launch(run, &(struct process){.stdio = {ON_TERMINAL, ON_TERMINAL, ON_TERMINAL}});
    struct process first = {.stdio = {-1, -1, -1}};
    int status = job_open_pipes(&run->job, &first) < 0 ? -1 : run_launch(run, &first);
    close_fd(&first.stdio[1]);
    close_fd(&first.stdio[2]);
    return status;
}

enum sandbox_event run_wait(struct run *run, struct job *job, struct extra_events extra)
{
    enum { SIGNALS, RECORDER, SANDBOX, JOB = SANDBOX + SANDBOX_FDS, EXTRA = JOB + JOB_FDS };
    struct sandbox *sandbox = &run->sandbox;
    struct pollfd events[EXTRA + MOST_EXTRA_EVENTS] = {
        [SIGNALS] = {job->context.interrupt, POLLIN, 0},
        [RECORDER] = {sandbox->confined ? run->recorder.socket : -1, POLLIN, 0}};
    sandbox_poll(sandbox, events + SANDBOX);
    job_poll(job, events + JOB);
    for (size_t i = 0; i < extra.count; i++)
        events[EXTRA + i] = extra.events[i];
    if (poll_until(events, EXTRA + extra.count,
                   MIN(extra.due, MIN(sandbox_due(sandbox), job_due(job)))) < 0) {
        error_set_errno(&sandbox->error, "cannot wait for the command");
        return SANDBOX_OVER;
    }
    for (size_t i = 0; i < extra.count; i++)
        extra.events[i] = events[EXTRA + i];
    if (events[SIGNALS].revents)
        forward_signal(job->context.interrupt, sandbox);
    if (events[RECORDER].revents)
        recorder_serve(&run->recorder);
    if (events[RECORDER].revents && run->recorder.why_to_stop) {
        error_set(&sandbox->error, "%s", run->recorder.why_to_stop);
        sandbox_stop(sandbox, STOP_FAILURE, SIGKILL);
    }
    job_pump(job, events + JOB);
    enum sandbox_event event = sandbox_pump(sandbox, events + SANDBOX);
    if (event == SANDBOX_SYSCALL)
        job_answer_syscall(job);
    if (event == SANDBOX_QUESTION)
        job_answer_question(job);
    return event;
}

static void take_terminal(struct run *run)
{
    job_use_terminal(&run->job, run->sandbox.terminal);
    if (!run->job.facts.spec->no_stdin)
        make_terminal_raw();
}

void run_supervise(struct run *run)
{
    struct job *job = &run->job;
    enum sandbox_event event;
    while ((event = run_wait(run, job, (struct extra_events){.due = NONE})) != SANDBOX_OVER) {
        if (event == SANDBOX_TERMINAL)
            take_terminal(run);
        if (job_must_stop(job))
            sandbox_stop(&run->sandbox, job->facts.ending.stop_reason,
                         job->facts.spec->kill_after ? SIGTERM : SIGKILL);
    }
}

void run_record(struct run *run)
{
    struct job *job = &run->job;
    sandbox_drain(&run->sandbox, job->deadline, job->context.interrupt);
    run_tell_recorder(run, run->sandbox.ending.left_running ? COMMAND_ENDS : JAIL_ENDS,
                      &job->facts);
    job_take_sandbox_ending(job);
    job_finish(job);
    store_close(&run->store);
}

void run_close(struct run *run)
{
    sandbox_close(&run->sandbox);
    unwatch_signals(&run->job.context.interrupt);
}

/* A failure here must not hide that the command failed first. */
static void hand_back(struct run *run)
{
    static int (*const steps[])(struct run *, struct error *) = {export_files, github_relay};
    struct facts *facts = &run->job.facts;
    const struct sandbox *sandbox = &run->sandbox;
    for (size_t i = 0; i < COUNT(steps) && sandbox->ended && sandbox->failure.kind == MESSAGE_NONE;
         i++) {
        struct error error;
        if (steps[i](run, &error) == 0)
            continue;
        if (sandbox->ending.wait_status || facts->failure.message[0])
            APPEND(&facts->notices, arena_copy(error.message));
        else
            facts->failure = error;
    }
}

void run_to_end(struct run *run)
{
    if (run_admit(run) == 0 && launch_command(run) == 0) {
        if (run->sandbox.terminal >= 0) /* a session's is made here, and not by init */
            take_terminal(run);
        run_supervise(run);
        hand_back(run);
    }
    close_fd(&run->exports_from);
    close_fd(&run->step_files);
    sandbox_collect(&run->sandbox);
}

void run_execute(struct run *run)
{
    run_to_end(run);
    run_record(run);
    run_close(run);
}

void run_deliver(struct run *run)
{
    output_deliver(&run->job.output);
    restore_terminal();
}

void run_free(struct run *run)
{
    job_free(&run->job);
    sandbox_close(&run->sandbox);
    output_policy_unload(&run->masks);
    if (run->schema)
        schema_free(run->schema);
}
