/*
 * A syscall that waits for the broker, and the process that made it.
 *
 * Threat: another thread changes a path or swaps a descriptor after it was checked. So the broker
 * copies each argument once, checks the object that it then holds, and makes the call itself.
 */
#pragma once

#include <limits.h>

#include "plan/plan.h"

struct call {
    const struct plan *plan;
    int listener;
    pid_t init;
    uint64_t id;
    pid_t pid; /* of the thread */
    int number;
    const __u64 *args;
};

/* What the call returns, or minus its errno, or one of these two. */
typedef int64_t result;
#define ANSWERED INT64_MIN
/* The kernel goes on with the call, and reads its arguments again. So this is only for a call that
 * is safe whatever they point to. */
#define CONTINUE (INT64_MIN + 1)

result from_errno(int64_t returned); /* of a libc call */
void answer_call(const struct call *call, result outcome);
/* Gives the caller a copy of `fd`, and answers the call with its number. */
result answer_with_fd(const struct call *call, int fd, bool close_on_exec);
result give_fd(const struct call *call, int fd, bool close_on_exec); /* without answering */

/* These return -1 or NULL, and leave errno. */
int copy_in(const struct call *call, uint64_t address, void *bytes, size_t size);
int copy_out(const struct call *call, uint64_t address, const void *bytes, size_t size);
const char *copy_text(const struct call *call, uint64_t address); /* of less than PATH_MAX bytes */
/* With O_PATH, as the caller would find it. An empty path means `folder` itself. */
int open_as_caller(const struct call *call, int folder, const char *path, bool follow);

const char *own_fd_path(int fd); /* in /proc/self/fd */
/* Where the broker's descriptor leads: a path, or a name such as "pipe:[7]". */
const char *location_of(int fd);

typedef LIST(pid_t) pids;
pids jail_processes(const struct call *call);

result on_metadata(const struct call *call);
result on_access(const struct call *call);
result on_process(const struct call *call);
result on_open(const struct call *call);
result on_link(const struct call *call);
result on_unlink(const struct call *call);
result on_terminal_peer(const struct call *call);
