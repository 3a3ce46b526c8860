/* The supervisor: one command, from its spec to its result. */
#pragma once

#include "audit/store.h"
#include "jail/channel.h"
#include "limits/limits.h"
#include "net/proxy.h"
#include "plan/plan.h"
#include "policy/rules.h"
#include "run/input.h"
#include "run/result.h"
#include "run/stream.h"
#include "schema/schema.h"
#include "stage/layer.h"

/* Why the supervisor ended the command, if it did. */
enum stop_reason {
    STOP_NONE,
    STOP_DEADLINE,
    STOP_IDLE,
    STOP_SIGNAL,
    STOP_LIMIT,
    STOP_NO_SLOT,
    STOP_REFUSED
};

/* What the command rules and the approver have said so far. */
struct permission {
    command_policies policies;
    struct command first;   /* or what it wraps */
    struct verdict verdict; /* the strictest */
    const char *approver;
    strings granted, refused;
    const char **grant_in_use; /* for the call that is being answered */
    int questions;
    int64_t bytes_refused;
    enum status refusal; /* of the first one; STATUS_RUNNING if there was none */
    struct error why;
};

struct run;

/* A lasting shell's keeper, which lives in the supervisor's loop. */
struct tenant {
    int fd, input; /* to be polled; the command's stdin */
    int64_t due;   /* when to attend even without an event */
    void (*attend)(struct run *run);
    bool (*on_deadline)(struct run *run, enum stop_reason reason); /* true if it dealt with it */
    void (*on_terminal)(struct run *run);
    void (*on_end)(struct run *run);
};

struct run {
    const struct spec *spec;
    struct plan plan;
    struct limits limits;
    struct output_policy output_policy;
    struct schema *schema;
    struct error mismatch; /* of stdout with the schema */
    struct permission permission;
    strings files_read;
    struct proxy proxy;
    struct layer layer;
    struct store store;
    struct result result;

    /* If set, it is told of each call that the plan's named_filter sends to the supervisor. */
    void (*observe_call)(void *observer, const struct seccomp_data *call);
    void *observer;

    struct tenant *tenant;
    bool in_part, deadlines_suspended;
    int64_t part_began;

    pid_t init; /* 0 before the clone */
    int channel, signals, listener, terminal;
    struct stream streams[2];
    struct input input;

    /* Monotonic microseconds; NONE for never. */
    int64_t began, last_output, deadline, kill_at, give_up_at;
    int64_t time_allowed; /* in milliseconds */
    enum stop_reason stop_reason;
    bool audit_tried, confined, names_denials, waited_for_input, ended;
    bool sent_bytes_lost;           /* the proxy did not deliver all that the command sent */
    struct message failure, ending; /* the first has kind MESSAGE_READY if nothing failed */
};

void run_init(struct run *run, const struct spec *spec);
/* All that is decided before the clone. A failure is left in the result. */
int run_prepare(struct run *run);
int run_plan(struct run *run); /* the same, short of finding a cgroup */
/* Runs the command unless the result already holds an error, and writes the audit row. */
void run_execute(struct run *run);
/* Hands the caller what is left of the output, however long that takes. */
void run_deliver(struct run *run);
/* Whether tsjail's own lines must begin with a newline. */
bool run_left_line_open(const struct run *run);
void run_free(struct run *run);

/* Asks all in the jail to end, with this signal and then with SIGKILL. */
void stop_jail(struct run *run, enum stop_reason reason, int signal);
int run_begin_part(struct run *run, const struct spec *spec, struct error *error);
void run_end_part(struct run *run, int wait_status, enum stop_reason reason);
void run_leave_part(struct run *run, const struct spec *spec, const struct result *result);
