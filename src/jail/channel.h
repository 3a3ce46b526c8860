/*
 * The one link between the supervisor and the jail: fixed records on a SEQPACKET pair. It is also
 * the lifeline. When the supervisor's end closes, however that happens, init ends the jail.
 */
#pragma once

#include <stdint.h>

enum message_kind {
    /* To the supervisor. */
    MESSAGE_FAILED,   /* step, detail, value = errno; the command never ran */
    MESSAGE_READY,    /* with a descriptor of the jail's root */
    MESSAGE_SEGMENTS, /* with /proc/sysvipc/shm, which shows the namespace of whoever opened it */
    MESSAGE_LISTENER, /* value = port; with a socket that listens on it */
    MESSAGE_TERMINAL, /* with the master of the jail's pseudo-terminal */
    MESSAGE_CONFINED, /* exec is next; with the seccomp listener, if one was to be had */
    MESSAGE_EXEC_FAILED, /* value = errno, detail = which of the plan's programs */
    MESSAGE_ENDED,       /* value = wait status, detail = processes left behind; all are gone */
    /* To init. */
    MESSAGE_SPAWN, /* with the descriptor of the command's cgroup, if it has one */
    MESSAGE_START, /* the audit row is written; this one is read by the command's process */
    MESSAGE_SIGNAL_COMMAND, /* value = signal */
    MESSAGE_SIGNAL_ALL,     /* value = signal; detail = whether to wait for all of them to end */
};

enum step {
    STEP_DESCRIPTORS,
    STEP_SESSION,
    STEP_ID_MAPS,
    STEP_NAMESPACES,
    STEP_NETWORK,
    STEP_ROOT,
    STEP_MOUNT, /* detail = which of the plan's mounts */
    STEP_PIVOT,
    STEP_WORKING_FOLDER,
    STEP_CAPABILITIES,
    STEP_SPAWN,
    STEP_LIMITS,
    STEP_LANDLOCK,
    STEP_SECCOMP,
};

struct message {
    int32_t kind, step, detail, value;
    int64_t cpu_us, peak_memory;
};

/* `fd` may be -1. `key` is the launch key once the filter is loaded, and 0 otherwise. */
int channel_send(int channel, struct message message, int fd, uint64_t key);
/* Returns 1, 0 when the other end is gone, or -1. `*fd` is -1 unless one came. */
int channel_receive(int channel, struct message *message, int *fd, uint64_t key);
