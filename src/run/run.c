#include "run/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "run/parts.h"
#include "spec/config.h"

void run_init(struct run *run, const struct spec *spec)
{
    *run = (struct run){
        .spec = spec,
        .result = {.id = new_id(), .started_ms = wall_clock_us() / 1000, .exit_code = -1},
        .channel = -1,
        .signals = -1,
        .listener = -1,
        .terminal = -1,
        .layer.lock = -1,
        .proxy = {.pending_fd = -1, .init_end = -1, .control = -1},
        .input = {.pipe = -1, .command_end = -1, .end_due = NONE},
        .began = monotonic_us(),
        .deadline = NONE,
        .kill_at = NONE,
        .give_up_at = NONE,
        .failure.kind = MESSAGE_READY,
    };
    limits_init(&run->limits, spec, run->result.id);
    output_policy_load(&run->output_policy, spec, &run->result.error);
    for (int i = 0; i < 2; i++)
        stream_init(&run->streams[i], i + 1, spec, &run->output_policy, run->result.id);
}

static int load_schema(struct run *run, struct error *error)
{
    const char *path = run->spec->schema;
    char *text = NULL;
    if (path && (read_text_file(path, CONFIG_MOST_BYTES, &text, error) < 0 ||
                 schema_parse(path, text, &run->schema, error) < 0))
        return with_place(error, "%s", spec_origin(run->spec, "schema").place);
    if (path)
        APPEND(&run->files_read, path);
    return 0;
}

int run_plan(struct run *run)
{
    struct error *error = &run->result.error;
    run->files_read = run->output_policy.stored.files;
    if (error->message[0] || plan_begin(run->spec, &run->plan, error) < 0 ||
        load_schema(run, error) < 0 || load_command_rules(run, error) < 0 ||
        find_minting_programs(run, error) < 0 || proxy_plan(&run->proxy, run->spec, error) < 0 ||
        plan_build(run->spec, &run->files_read, &run->plan, error) < 0)
        return -1;
    run->result.notices = run->plan.notices;
    note_unmasked_secrets(run);
    judge_first_command(run);
    return 0;
}

int run_prepare(struct run *run)
{
    if (run_plan(run) < 0)
        return -1;
    return limits_choose(&run->limits, run->spec, &run->result.notices, &run->result.error);
}

static int wait_for_slot(struct run *run, struct error *error)
{
    const struct spec *spec = run->spec;
    if (spec->max_concurrent == NONE)
        return 0;
    int taken = audit_start(run, error) < 0
                    ? -1
                    : slot_take(&run->limits, spec->max_concurrent, spec->timeout, error);
    if (taken == 0)
        run->stop_reason = STOP_NO_SLOT;
    return taken > 0 ? 0 : -1;
}

/* When init has been reaped, the kernel has killed and reaped everything else in the jail. */
static void end_jail(struct run *run)
{
    close_fd(&run->channel);
    if (run->init && !run->ended)
        kill(run->init, SIGKILL);
    if (run->init)
        waitpid(run->init, NULL, 0);
    run->init = 0;
}

static int begin_layer(struct run *run, struct error *error)
{
    const struct spec *spec = run->spec;
    /* From Linux 6.6 a tmpfs can be the upper layer, and then nothing is left to clean up. */
    if (!spec_overlays_workspace(spec) || run->plan.workspace_is_empty ||
        (run->plan.scratch && kernel_at_least(6, 6)))
        return 0;
    struct layer_request request = {
        spec_stage_name(spec), run->plan.workspace, run->plan.protected_globs,
        run->plan.host_runs,   run->plan.hidden,    spec->confirm_changes,
        spec->timeout};
    return layer_begin(&run->layer, request, &run->result.notices, error);
}

/* Later runs must know, or they would believe a link that this one plants. */
static void record_writable(struct run *run)
{
    FOR_EACH(path, &run->plan.writable)
        if ((equal(*path, run->plan.git_folder) && !path_within(*path, run->plan.workspace) &&
             trust_record_repository(*path) < 0) ||
            trust_record_writable(*path) < 0) {
            NOTICE(run,
                   "cannot record in %s that %s was writable (%s), so later runs may trust what "
                   "this one leaves there",
                   state_folder(), *path, strerror(errno));
            return;
        }
}

static void end_layer(struct run *run)
{
    struct error error;
    if (run->layer.lock < 0)
        return;
    end_jail(run);
    if (layer_end(&run->layer, &run->result.notices, &error) < 0)
        NOTICE(run, "%s", error.message);
}

static int launch_and_watch(struct run *run, struct error *error)
{
    if (permit_first_command(run) < 0 || wait_for_slot(run, error) < 0 ||
        begin_layer(run, error) < 0 || mint_secrets(run, error) < 0 ||
        proxy_open(&run->proxy, error) < 0 ||
        (run->plan.audit_files.count && audit_before_clone(run, error) < 0))
        return -1;
    record_writable(run);
    /* The cgroup and the row are made while init builds the root. */
    if (clone_jail(run, error) < 0 || limits_apply(&run->limits, error) < 0)
        return -1;
    /* If these can't be sent, init is gone, and the loop reads why. */
    channel_send(run->channel, (struct message){MESSAGE_SPAWN}, run->limits.cgroup.group, 0);
    if (audit_start(run, error) < 0)
        return -1;
    channel_send(run->channel, (struct message){MESSAGE_START}, -1, 0);
    watch(run);
    return 0;
}

void run_execute(struct run *run)
{
    struct result *result = &run->result;
    if (!result->error.message[0])
        launch_and_watch(run, &result->error);
    if (!run->ended)
        end_jail(run);
    limits_collect(&run->limits);
    if (run->tenant)
        run->tenant->on_end(run);
    close_fd(&run->channel); /* init can tear down its namespaces while the row is written */
    end_layer(run);
    finish_network(run);
    input_finish(&run->input);
    finish_output(run);
    struct error second_failure;
    audit_start(run, &second_failure); /* for a refused run, which has no row yet */
    result->duration_us = monotonic_us() - run->began;
    judge(run);
    audit_finish(run);
    store_close(&run->store);
    end_jail(run);
    limits_release(&run->limits);
    unwatch_signals(run);
}

void run_deliver(struct run *run)
{
    stream_deliver(&run->streams[0]);
    stream_deliver(&run->streams[1]);
    restore_terminal();
}

bool run_left_line_open(const struct run *run)
{
    for (const struct stream *stream = run->streams; stream < run->streams + 2; stream++)
        if (stream->display.mid_line && same_file(stream->sink, stream->own_sink))
            return true;
    return false;
}

void run_free(struct run *run)
{
    output_policy_unload(&run->output_policy);
    close_fd(&run->listener);
    close_fd(&run->terminal);
    limits_release(&run->limits);
    stream_free(&run->streams[0]);
    stream_free(&run->streams[1]);
    if (run->schema)
        schema_free(run->schema);
}
