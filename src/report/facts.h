/*
 * Everything that is known about one job: what was asked, and what the kernel and the supervisor
 * saw. job/ fills it in, and report/ draws every conclusion from it.
 */
#pragma once

#include "limits/limits.h"
#include "net/shared.h"
#include "output/summary.h"
#include "plan/plan.h"
#include "recorder/recorded.h"

/* Why tsjail ended the command, or never started it. */
enum stop_reason {
    STOP_NONE,
    STOP_DEADLINE,
    STOP_IDLE,
    STOP_SIGNAL,
    STOP_LIMIT,
    STOP_FAILURE, /* of tsjail's own */
    STOP_NO_SLOT,
    STOP_REFUSED,
};

struct ending {
    int wait_status;
    int leftovers; /* processes that were killed because the command had ended */
    enum stop_reason stop_reason;
    bool left_running;  /* in a session: processes go on in the background */
    bool session_ended; /* its whole jail has, and the command with it */
};

/* What the command rules and the approver said. */
struct permission {
    struct verdict verdict; /* the strictest */
    const char *approver;   /* NULL unless one answered */
    enum { REFUSAL_NONE, REFUSAL_DENIED, REFUSAL_UNANSWERED } refusal; /* the first one */
    struct error why;
};

struct denial {
    const char *kind, *what;
    int64_t count;
    enum { DENIED_BY_POLICY, DENIED_BY_FLOOR, DENIED_BY_ISOLATION } by; /* for a syscall */
};

/* The connections to one host and port that had the same outcome. */
struct host_traffic {
    const char *host;
    int port;
    enum outcome outcome;
    int64_t count, bytes[2];
};

/* A request to a host whose requests the proxy reads. */
struct seen_request {
    const char *host, *method, *path;
    int port, status; /* the status is 0 if no reply came */
    bool is_https, refused;
};

struct path_change {
    const char *path;
    bool hidden, created;
};

/* What the sandbox saw while the job ran. */
struct sandbox_events {
    LIST(struct host_traffic) traffic;
    LIST(struct seen_request) requests;
    int64_t requests_omitted;
    bool over_cap[2];                 /* by direction */
    bool sent_bytes_lost;             /* the proxy did not deliver all that the command sent */
    LIST(struct path_change) changes; /* to protected or hidden paths */
};

/* What job/ looked up on the host after a failure, since report/ opens no file. */
struct lookups {
    const char
        *link_word; /* the first word of an error message that names a link out of the jail */
    const char *link_hint;
    const char *repository_top; /* the nearest folder with a .git, at or above the workspace */
};

struct facts {
    const char *id;
    const struct spec *spec;
    const struct grants *grants; /* only partly filled in, if the run was refused for them */
    const struct plan *plan;     /* NULL in that case */
    struct exec_args command;
    int64_t started_ms, time_allowed_ms;
    strings notices; /* from setting up */
    strings
        told; /* those that the session's first run has printed, and that are not printed again */
    bool started_session;

    struct error failure;    /* of tsjail's own, or of the exec */
    int exec_errno;          /* in the second case */
    struct error unrecorded; /* why the audit row could not be completed */

    bool confined; /* the sandbox was complete, and its first process reached exec */
    bool finished, waited_for_input;
    int64_t duration_us;
    struct ending ending;
    struct permission permission;
    LIST(struct denial) denials;
    strings programs; /* that were started, each once; known only under command rules */
    int64_t programs_omitted;
    strings exported;
    const struct limits *limits;
    struct sandbox_events events;
    struct recorded recorded;
    const struct output_summary *output;
    struct lookups lookups;
};

/* Counts `times` more of a denial, and returns it. */
struct denial *facts_add_denial(struct facts *facts, const char *kind, const char *what,
                                int64_t times);
