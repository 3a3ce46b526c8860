/*
 * One live jail, as the supervisor holds it: its init, limits, overlay layer, proxy and seccomp
 * listener. It knows nothing of a command's streams, deadline or audit row, which are a job's.
 * The functions stand in roughly the order of use.
 *
 * In a session the keeper holds the jail, and each command's supervisor holds a "joined" sandbox.
 * That one starts, signals and waits for just its own command's processes, and leaves the limits,
 * the layer and the proxy to the keeper.
 */
#pragma once

#include <poll.h>

#include "jail/jail.h"
#include "net/proxy.h"
#include "report/facts.h"
#include "stage/layer.h"

enum { SANDBOX_FDS = 4 };

struct sandbox {
    const struct plan *plan;
    strings *notices; /* where it leaves what the caller should be told */
    struct limits limits;
    int cache_lock;
    struct proxy proxy;
    struct layer layer;
    uint64_t *stamps;          /* one for each of the grants' watched paths */
    struct timespec looked_at; /* for nested repositories */
    bool is_judged; /* a recorder judges what the command changes, so that needs no report */

    pid_t child; /* init or, under Landlock, the broker; 0 while there is none */
    int channel, listener, terminal;
    int broker;      /* its socket, or -1 */
    int overlay;     /* the context of a lasting jail's, or -1 */
    int mounts;      /* the mount namespace of a session's or a judged one, or -1 */
    int spawner;     /* in a keeper, where jobs go; or -1 */
    int keeper;      /* in a joined one, the connection; or -1 */
    bool has_execed; /* in a joined one: the filter has reported the command's own exec */
    struct sandbox_events from_keeper;
    bool was_released;  /* by sandbox_release */
    bool confined;      /* the first process has reached exec */
    bool names_denials; /* there is a seccomp listener, so denied syscalls can be named */
    bool ended;         /* init has said that every process is gone */
    bool sent_bytes_lost;
    bool leaves_questions; /* in a keeper, while a command's supervisor is there to take them */
    struct ending ending;  /* of the first process */
    int64_t kill_at, give_up_at; /* monotonic microseconds, or NONE */
    struct message failure;      /* from init; MESSAGE_NONE if nothing failed */
    struct error error;          /* of the supervisor's own */
};

static inline bool sandbox_is_joined(const struct sandbox *sandbox)
{
    return sandbox->keeper >= 0;
}

void sandbox_init(struct sandbox *sandbox, const struct spec *spec, const char *id,
                  strings *notices);
/* Takes the plan, and checks the network options. It changes nothing on the host. */
int sandbox_plan(struct sandbox *sandbox, const struct plan *plan, struct error *error);
/* Picks what enforces each limit, and notes the present state of the protected paths. */
int sandbox_prepare(struct sandbox *sandbox, struct error *error);
/* Opens the caches, and the stage or scratch layer, which may mean waiting for another run. */
int sandbox_open_layer(struct sandbox *sandbox, struct error *error);
/* Before the start. The coverable paths that are not in the list stay writable. */
int sandbox_use_covers(struct sandbox *sandbox, const covers *list, struct error *error);
/* Gives the proxy the values, and gets a placeholder for each: "" if the sandbox has no such name.
 */
int sandbox_hold_credentials(struct sandbox *sandbox, const strings *names_and_values,
                             strings *placeholders);
/* Clones init and makes the cgroup. The first process confines itself, and then waits ... */
int sandbox_start(struct sandbox *sandbox, const struct process *first, struct error *error);
/* ... for this, so that nothing runs before its audit row is written. */
void sandbox_release(struct sandbox *sandbox);
/* Between those two: a folder by its path inside, which stays open past the jail's end. Or -1. */
int sandbox_open_folder(struct sandbox *sandbox, const char *path);

enum sandbox_event {
    SANDBOX_QUIET,
    SANDBOX_SYSCALL,  /* one waits for sandbox_next_call, to be answered on `listener` */
    SANDBOX_QUESTION, /* one about a host waits for sandbox_next_question */
    SANDBOX_TERMINAL, /* `terminal` is now the master of the jail's pseudo-terminal */
    SANDBOX_OVER,     /* it has ended, or is lost */
};

void sandbox_poll(const struct sandbox *sandbox, struct pollfd events[SANDBOX_FDS]);
int64_t sandbox_due(const struct sandbox *sandbox); /* when to pump even without an event */
enum sandbox_event sandbox_pump(struct sandbox *sandbox, const struct pollfd events[SANDBOX_FDS]);

bool sandbox_next_call(const struct sandbox *sandbox, struct seccomp_notif *request);
/* Returns a socket that takes 'y' or 'n', or -1. Closing it unanswered refuses this connection. */
int sandbox_next_question(const struct sandbox *sandbox, struct destination *host);
/* Opens /proc/PID/mem of the process that made such a call, to read and write. */
int sandbox_open_memory(const struct sandbox *sandbox, pid_t pid);

/* `whom` is MESSAGE_SIGNAL_COMMAND or MESSAGE_SIGNAL_ALL. */
void sandbox_signal(const struct sandbox *sandbox, enum message_kind whom, int signal);
/* Sends every process this signal, and SIGKILL after --kill-after. The first reason given stays. */
void sandbox_stop(struct sandbox *sandbox, enum stop_reason reason, int signal);
/* After the host has replaced a hidden or protected path. It stops the command if that fails. */
void sandbox_cover_again(struct sandbox *sandbox);
/* Makes the overlay look at the host again, and so see the files that were replaced there. */
void sandbox_forget_files(const struct sandbox *sandbox);
/* What has happened since the last call. */
struct sandbox_events sandbox_take_events(struct sandbox *sandbox);

/* For a keeper: the answer to KEEPER_EVENTS. */
strings sandbox_events_as_words(struct sandbox *sandbox);
/* The protected paths that have changed since that time on the wall clock. */
strings sandbox_changed_since(const struct sandbox *sandbox, int64_t time_us);

/* Kills whatever still runs, and reads the final usage. */
void sandbox_collect(struct sandbox *sandbox);
/* Closes the layer, and lets the proxy deliver what was sent: at most until the deadline. */
void sandbox_drain(struct sandbox *sandbox, int64_t deadline_us, int interrupt);
/* Describes why the sandbox itself failed, if it did. Otherwise it leaves `error` alone. */
void sandbox_diagnose(const struct sandbox *sandbox, struct error *error);
void sandbox_close(struct sandbox *sandbox); /* may be called again */
