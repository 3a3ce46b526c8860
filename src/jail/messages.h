/*
 * The messages between the supervisor and the jail's init. They are fixed records with no text,
 * so the supervisor parses nothing that comes from inside. When the supervisor's end of the socket
 * closes, for whatever reason, init kills the jail.
 */
#pragma once

#include "base/channel.h"

enum message_kind {
    MESSAGE_NONE,
    /* To the supervisor. */
    MESSAGE_FAILED,   /* step, detail, value = errno; the command never ran */
    MESSAGE_READY,    /* value = init's pid; with a descriptor of the jail's root */
    MESSAGE_SEGMENTS, /* with /proc/sysvipc/shm, which shows the namespace of whoever opened it */
    MESSAGE_OVERLAY,  /* with the file system context of the workspace's overlay */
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
    STEP_PRIVATE_FOLDER,
    STEP_COPY,
    STEP_BROKER,
    STEP_WORKING_FOLDER,
    STEP_CAPABILITIES,
    STEP_SPAWN,
    STEP_LIMITS,
    STEP_LANDLOCK,
    STEP_SECCOMP,
    STEP_INIT, /* pid 1 confines itself; the command has started by then, and is killed */
};
