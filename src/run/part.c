/* A part of a run that has a result and a row of its own: one command of a lasting shell. */
#include "base/host.h"
#include "run/parts.h"

static void start_streams(struct run *run)
{
    for (int i = 0; i < 2; i++) {
        stream_free(&run->streams[i]);
        stream_init(&run->streams[i], i + 1, run->spec, &run->output_policy, run->result.id);
        run->streams[i].sink = -1;
    }
}

int run_begin_part(struct run *run, const struct spec *spec, struct error *error)
{
    run->spec = spec;
    run->result =
        (struct result){.id = new_id(), .started_ms = wall_clock_us() / 1000, .exit_code = -1};
    run->permission = (struct permission){run->permission.policies};
    run->in_part = true;
    run->audit_tried = false;
    start_streams(run);
    start_clock(run);
    run->part_began = run->last_output;
    return audit_start(run, error);
}

void run_end_part(struct run *run, int wait_status, enum stop_reason reason)
{
    bool ended = run->ended;
    struct message ending = run->ending;
    enum stop_reason jails_reason = run->stop_reason;
    run->ended = true;
    run->ending = (struct message){.value = wait_status};
    run->stop_reason = reason;
    finish_output(run);
    run->result.duration_us = monotonic_us() - run->part_began;
    judge(run);
    audit_finish(run);
    run->ended = ended;
    run->ending = ending;
    run->stop_reason = jails_reason;
}

void run_leave_part(struct run *run, const struct spec *spec, const struct result *result)
{
    run->spec = spec;
    run->result = *result;
    run->permission = (struct permission){run->permission.policies};
    run->in_part = run->deadlines_suspended = run->waited_for_input = false;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS && run->stop_reason == STOP_NONE; kind++)
        run->limits.of[kind].hit = false;
    start_streams(run);
}
