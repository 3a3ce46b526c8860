/*
 * Files that libc looks for in fixed places, which the jail can't be granted because the host's
 * lie there too. The broker opens the jail's own in their place. Any other path is left to the
 * kernel, where Landlock judges it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "broker/caller.h"

#define SHARED_MEMORY "/dev/shm/"
#define TERMINALS "/dev/pts/"

/* The name, if this is a file directly in /dev/shm. */
static const char *shared_name(const char *path)
{
    const char *name = path && starts_with(path, SHARED_MEMORY) ? path + strlen(SHARED_MEMORY) : "";
    return *name && !strchr(name, '/') && !equal(name, ".") && !equal(name, "..") ? name : NULL;
}

/* It is made at the first use, and so the command has no Landlock rule for it. */
static int open_shared_folder(const struct plan *plan)
{
    const char *folder = path_join(plan->private_folder, "shm");
    mkdir(folder, 0700);
    return open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);
}

static long terminal_index(pid_t pid, const char *fd)
{
    char text[512];
    read_file_at(AT_FDCWD, arena_format("/proc/%d/fdinfo/%s", pid, fd), text, sizeof text);
    const char *field = strstr(text, "\ntty-index:");
    return field ? strtol(strchr(field, ':') + 1, NULL, 10) : -1;
}

static bool holds_master(pid_t pid, long index)
{
    strings fds = {0};
    list_folder(AT_FDCWD, arena_format("/proc/%d/fd", pid), &fds);
    FOR_EACH(fd, &fds)
        if (terminal_index(pid, *fd) == index)
            return true;
    return false;
}

static bool jail_holds_master(const struct call *call, long index)
{
    if (holds_master(call->pid, index))
        return true;
    pids jail = jail_processes(call);
    FOR_EACH(pid, &jail)
        if (holds_master(*pid, index))
            return true;
    return false;
}

/* Threat: the jail closes its terminal, and an outsider's gets the number. Holding it open keeps
 * the number from being reused, so the check is made again then. */
static result open_terminal(const struct call *call, long index, int flags)
{
    if (index < 0 || !jail_holds_master(call, index))
        return CONTINUE;
    AUTO_CLOSE fd = open(arena_format(TERMINALS "%ld", index),
                         (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    return jail_holds_master(call, index) ? answer_with_fd(call, fd, flags & O_CLOEXEC) : -EACCES;
}

result on_terminal_peer(const struct call *call)
{
    return open_terminal(call, terminal_index(call->pid, format_count((int)call->args[0])),
                         (int)call->args[2]);
}

/* Threat: a FIFO or a lease makes the open wait, and the broker with it. */
static result open_private(const struct call *call, int folder, const char *name, int flags,
                           mode_t mode)
{
    AUTO_CLOSE fd = openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode);
    return fd < 0 || fcntl(fd, F_SETFL, flags) < 0 ? -errno
                                                   : answer_with_fd(call, fd, flags & O_CLOEXEC);
}

/* See `by_broker` in plan/plan.h. */
static result open_split_folder(const struct call *call, const char *path, int flags)
{
    const struct plan *plan = call->plan;
    AUTO_CLOSE found =
        open_as_caller(call, call->number == SYS_openat ? (int)call->args[0] : AT_FDCWD, path,
                       !(flags & O_NOFOLLOW));
    const char *place = found < 0 ? "" : location_of(found);
    size_t rule = map_get(&plan->rule_at, place, strlen(place));
    if (!rule || !plan->rules.items[rule - 1].by_broker)
        return CONTINUE;
    AUTO_CLOSE fd = open(own_fd_path(found), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : answer_with_fd(call, fd, flags & O_CLOEXEC);
}

/* Which terminal a path such as /dev/stderr leads to, or -1. */
static long terminal_at(const struct call *call, const char *path)
{
    int64_t index;
    if ((!starts_with(path, "/dev/") && !starts_with(path, "/proc/")) || equal(path, "/dev/null"))
        return -1;
    AUTO_CLOSE found = open_as_caller(call, AT_FDCWD, path, true);
    const char *place = found < 0 ? "" : location_of(found);
    return starts_with(place, TERMINALS) && parse_count(place + strlen(TERMINALS), &index) ? index
                                                                                           : -1;
}

result on_open(const struct call *call)
{
    const __u64 *args = call->args + (call->number == SYS_openat);
    const char *path = copy_text(call, args[0]) ?: "";
    int flags = (int)args[1];
    long terminal = terminal_at(call, path);
    if (terminal >= 0)
        return open_terminal(call, terminal, flags);
    if ((flags & O_ACCMODE) == O_WRONLY)
        return CONTINUE;
    /* tmpfile(3) does not look at TMPDIR. */
    bool nameless = equal(path, "/tmp") && (flags & O_TMPFILE) == O_TMPFILE;
    if (!nameless && !shared_name(path))
        return call->plan->broker_lists && *path && (flags & O_ACCMODE) == O_RDONLY
                   ? open_split_folder(call, path, flags)
                   : CONTINUE;
    AUTO_CLOSE folder = open_shared_folder(call->plan);
    return open_private(call, folder, nameless ? "." : shared_name(path), flags, (mode_t)args[2]);
}

result on_link(const struct call *call)
{
    bool at = call->number == SYS_linkat;
    const char *from = shared_name(copy_text(call, call->args[at]));
    const char *to = from ? shared_name(copy_text(call, call->args[at ? 3 : 1])) : NULL;
    AUTO_CLOSE folder = to ? open_shared_folder(call->plan) : -1;
    return to ? from_errno(linkat(folder, from, folder, to, 0)) : CONTINUE;
}

result on_unlink(const struct call *call)
{
    const char *name = shared_name(copy_text(call, call->args[call->number == SYS_unlinkat]));
    AUTO_CLOSE folder = name ? open_shared_folder(call->plan) : -1;
    return name ? from_errno(unlinkat(folder, name, 0)) : CONTINUE;
}
