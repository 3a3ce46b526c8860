#include "broker/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/text.h"

enum { PAGE = 4096 };

result from_errno(int64_t returned)
{
    return returned < 0 ? -errno : returned;
}

void answer_call(const struct call *call, result outcome)
{
    struct seccomp_notif_resp response = {.id = call->id};
    if (outcome == CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (outcome < 0)
        response.error = (int)outcome;
    else
        response.val = outcome;
    if (outcome != ANSWERED)
        ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static result add_fd(const struct call *call, int fd, bool close_on_exec, unsigned flags)
{
    struct seccomp_notif_addfd request = {call->id, flags, (unsigned)fd,
                                          .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    return from_errno(ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

result give_fd(const struct call *call, int fd, bool close_on_exec)
{
    return add_fd(call, fd, close_on_exec, 0);
}

result answer_with_fd(const struct call *call, int fd, bool close_on_exec)
{
    result number = add_fd(call, fd, close_on_exec, SECCOMP_ADDFD_FLAG_SEND);
    return number < 0 ? number : ANSWERED;
}

/* Landlock lets these reach only the jail, so a pid that was reused does no harm outside. */
static int transfer(__typeof__(process_vm_readv) *move, const struct call *call, uint64_t address,
                    void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    struct iovec here = {bytes, size}, there = {(void *)(uintptr_t)address, size};
    ssize_t moved = move(call->pid, &here, 1, &there, 1, 0);
    errno = moved < 0 ? errno : EFAULT;
    return moved == (ssize_t)size ? 0 : -1;
}

int copy_in(const struct call *call, uint64_t address, void *bytes, size_t size)
{
    return transfer(process_vm_readv, call, address, bytes, size);
}

int copy_out(const struct call *call, uint64_t address, const void *bytes, size_t size)
{
    return transfer(process_vm_writev, call, address, (void *)bytes, size);
}

const char *copy_text(const struct call *call, uint64_t address)
{
    char text[PATH_MAX];
    for (size_t size = 0, step; size < sizeof text; size += step) {
        step = MIN(PAGE - (address + size) % PAGE, sizeof text - size);
        if (copy_in(call, address + size, text + size, step) < 0)
            return NULL;
        if (memchr(text + size, '\0', step))
            return arena_copy(text);
    }
    errno = ENAMETOOLONG;
    return NULL;
}

/* Here, these would mean the broker. One that is reached through another link still does, which is
 * safe, since what was opened is checked. */
static const char *for_caller(const struct call *call, const char *path)
{
    static const char *const names[][2] = {{"/proc/self/", ""},     {"/proc/thread-self/", ""},
                                           {"/dev/fd/", "fd/"},     {"/dev/stdin", "fd/0"},
                                           {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}};
    for (size_t i = 0; i < COUNT(names); i++)
        if (starts_with(path, names[i][0]))
            return arena_format("/proc/%d/%s%s", call->pid, names[i][1],
                                path + strlen(names[i][0]));
    return path;
}

int open_as_caller(const struct call *call, int folder, const char *path, bool follow)
{
    int flags = O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW);
    if (path[0] == '/')
        return open(for_caller(call, path), flags);
    int start = open(folder == AT_FDCWD ? arena_format("/proc/%d/cwd", call->pid)
                                        : arena_format("/proc/%d/fd/%d", call->pid, folder),
                     O_PATH | O_CLOEXEC);
    if (start < 0 && errno == ENOENT)
        errno = EBADF;
    if (start < 0 || !*path)
        return start;
    int found = openat(start, path, flags);
    close_fd(&start);
    return found;
}

const char *own_fd_path(int fd)
{
    return arena_format("/proc/self/fd/%d", fd);
}

const char *location_of(int fd)
{
    return read_link(AT_FDCWD, own_fd_path(fd)) ?: "";
}
