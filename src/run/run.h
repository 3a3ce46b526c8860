/*
 * The supervisor: one sandbox and its first job, from a spec to a report. run.c lists the steps in
 * order. A failure at any step is left in the job's facts, and so is reported and recorded as any
 * other outcome is. A run points into itself, so do not copy it.
 */
#pragma once

#include "compare/ceiling.h"
#include "job/job.h"
#include "recorder/recorder.h"

struct run {
    struct output_policy masks;
    struct grants grants;
    ceilings ceilings;
    const struct spec *as_asked; /* what they judge, if that is not the job's own spec */
    struct schema *schema;
    struct store store;
    struct sandbox sandbox;
    struct job job;
    struct recorder recorder;
    bool holds;      /* see spec_holds_changes; a session's first run decides it for all */
    bool is_lasting; /* it is a lasting shell */
    const char *exports_to;
    const struct grants *exports_as_written; /* see run/export.c */
    int exports_from, step_files;            /* folders of the jail, or -1 */
};

void run_init(struct run *run, struct spec *spec); /* settles the spec's isolation */
int run_plan(struct run *run);    /* decides everything, and changes nothing on the host */
int run_prepare(struct run *run); /* run_plan, and then finds a cgroup */
/* Runs the command to its end, unless a step has failed, and writes the audit row. */
void run_execute(struct run *run);
/* Hands the caller what is left of the output, however long that takes. */
void run_deliver(struct run *run);
void run_free(struct run *run);

/* The steps of run_plan and run_execute, for a caller that has more to do between them. */

int run_resolve(struct run *run);
/* If `asked` exceeds a ceiling, the job is denied. */
int run_check_ceilings(const struct run *run, struct job *job, const struct spec *asked);
int run_plan_resolved(struct run *run, const char *private_folder); /* a session's, or NULL */
void run_to_end(struct run *run); /* run_admit, run_launch, run_supervise and sandbox_collect */
int run_admit(struct run *run);
/* The audit store's files and the folders of --reserve must exist before they can be guarded. */
void make_guarded_paths(const struct grants *grants);
int run_launch(struct run *run, struct process *first);

/* What else such a caller waits for. */
struct extra_events {
    struct pollfd *events;
    size_t count; /* at most MOST_EXTRA_EVENTS */
    int64_t due;  /* monotonic microseconds, or NONE */
};
enum { MOST_EXTRA_EVENTS = 16 };

/* One turn of the loop. `job` has its streams served, and answers for the sandbox's syscalls. */
enum sandbox_event run_wait(struct run *run, struct job *job, struct extra_events extra);
void run_supervise(struct run *run); /* that loop, for the run's own job */
void run_record(struct run *run);    /* after sandbox_collect */
void run_close(struct run *run);
/* Under --undo. `facts` gets the answer. run_record does this for the run's own command. */
void run_tell_recorder(struct run *run, enum recorder_turn turn, struct facts *facts);
