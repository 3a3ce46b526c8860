/*
 * Stands in for a command's supervisor once that has returned, while the command's processes go on.
 * It holds them to the command rules, and passes what they print to the keeper, masked.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "confine/confine.h"
#include "session/internal.h"

/* Nobody is there to be asked, and any run of the session may read the text. */
static struct spec in_the_background(struct spec spec)
{
    spec.max_output = spec.max_lines = spec.timeout = spec.idle_timeout = NONE;
    spec.raw = spec.tty = spec.json = spec.fence = spec.no_redact = spec.keep_ansi = false;
    spec.no_audit = spec.no_stdin = true;
    spec.schema = NULL;
    spec.approver = "deny";
    return spec;
}

static _Noreturn void follow(struct run *run, int log)
{
    struct spec spec = in_the_background(*run->job.facts.spec);
    struct job job;
    run->masks.shown = NULL;
    job_init(&job, &spec, run->job.context);
    for (size_t i = 0; i < 2; i++) {
        job.output.setup.sources[i] = run->job.spare_sources[i];
        job.output.displays[i].fd = log;
    }
    run->sandbox.ended = false;
    /* If it leaves early, the watcher ends the processes. */
    while (run_wait(run, &job, (struct extra_events){.due = NONE}) != SANDBOX_OVER &&
           !job.output.failed)
        continue;
    if (!run->sandbox.ended && !job.output.failed)
        sandbox_collect(&run->sandbox); /* the watcher is lost, and this ends the jail */
    output_finish(&job.output, false, &job.facts.failure);
    output_deliver(&job.output);
    job_free(&job);
    _exit(0);
}

void start_tail(struct run *run)
{
    const struct sandbox *sandbox = &run->sandbox;
    struct job *job = &run->job;
    AUTO_ANSWER answer;
    int side = keeper_ask(sandbox->keeper, KEEPER_BACKGROUND, 0, &answer);
    int kept[] = {answer.fds[KEEPER_FILE], job->spare_sources[0], job->spare_sources[1],
                  job->context.interrupt,  sandbox->keeper,       sandbox->channel,
                  sandbox->broker,         sandbox->listener,     sandbox->limits.proc.root,
                  sandbox->mounts,         run->recorder.socket,  run->recorder.file};
    if (side == 0 && (side = detach("tsjail-tail", kept, COUNT(kept))) == 0)
        follow(run, answer.fds[KEEPER_FILE]);
    if (side > 0)
        return;
    job->facts.ending.left_running = false;
    APPEND(&job->facts.notices,
           arena_format("the background processes were ended, since nothing could watch them: %s",
                        strerror(errno)));
}
