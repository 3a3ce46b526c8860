/* Modes, owners, times, extended attributes and watches, none of which Landlock governs. */
#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "base/file.h"
#include "base/text.h"
#include "broker/lent.h"

/* `operands` are the arguments after those that name the file. */
typedef result operation(const struct call *call, int file, const __u64 *operands);

static bool may_change(const struct call *call, int file)
{
    struct stat status;
    const char *place = location_of(file);
    return starts_with(place, "pipe:[") || starts_with(place, "socket:[") ||
           (starts_with(place, "/memfd:") && fstat(file, &status) == 0 && !status.st_nlink) ||
           plan_access(call->plan, place) == PATH_WRITE;
}

static bool may_read(const struct call *call, int file)
{
    return plan_access(call->plan, location_of(file)) != PATH_NONE;
}

static result set_mode(const struct call *call, int file, const __u64 *operands)
{
    struct stat status;
    mode_t mode = (mode_t)operands[0];
    (void)call;
    if (fstat(file, &status) < 0)
        return -errno;
    if (S_ISSOCK(status.st_mode)) /* see bind_path */
        mode &= ~(mode_t)S_ISVTX;
    return from_errno(chmod(own_fd_path(file), mode));
}

static result set_owner(const struct call *call, int file, const __u64 *operands)
{
    (void)call;
    return from_errno(fchownat(file, "", (uid_t)operands[0], (gid_t)operands[1], AT_EMPTY_PATH));
}

static result set_times(const struct call *call, int file, const __u64 *operands)
{
    struct timespec times[2];
    if (operands[0] && copy_in(call, operands[0], times, sizeof times) < 0)
        return -errno;
    return from_errno(utimensat(file, "", operands[0] ? times : NULL, AT_EMPTY_PATH));
}

#ifdef __x86_64__
static result set_old_times(const struct call *call, int file, const __u64 *operands)
{
    struct timeval times[2] = {0};
    struct utimbuf seconds;
    bool in_seconds = call->number == SYS_utime;
    if (operands[0] && (in_seconds ? copy_in(call, operands[0], &seconds, sizeof seconds)
                                   : copy_in(call, operands[0], times, sizeof times)) < 0)
        return -errno;
    if (operands[0] && in_seconds) {
        times[0].tv_sec = seconds.actime;
        times[1].tv_sec = seconds.modtime;
    }
    return from_errno(syscall(SYS_utimes, own_fd_path(file), operands[0] ? times : NULL));
}
#endif

static result set_attribute(const struct call *call, int file, const __u64 *operands)
{
    if (operands[2] > XATTR_SIZE_MAX)
        return -E2BIG;
    const char *name = copy_text(call, operands[0]);
    void *value = arena_alloc(operands[2] + 1);
    if (!name || copy_in(call, operands[1], value, operands[2]) < 0)
        return -errno;
    return from_errno(setxattr(own_fd_path(file), name, value, operands[2], (int)operands[3]));
}

static result remove_attribute(const struct call *call, int file, const __u64 *operands)
{
    const char *name = copy_text(call, operands[0]);
    return name ? from_errno(removexattr(own_fd_path(file), name)) : -errno;
}

/* Without a name, it lists them. */
static result read_attributes(const struct call *call, int file, const char *name,
                              const __u64 *buffer_and_size)
{
    size_t room = MIN(buffer_and_size[1], XATTR_SIZE_MAX);
    char *bytes = arena_alloc(room + 1);
    ssize_t size = name ? getxattr(own_fd_path(file), name, bytes, room)
                        : listxattr(own_fd_path(file), bytes, room);
    if (size > 0 && room && copy_out(call, buffer_and_size[0], bytes, (size_t)size) < 0)
        return -errno;
    return from_errno(size);
}

/* What is not granted seems to have none, so that ls -l does not complain. */
static result get_attribute(const struct call *call, int file, const __u64 *operands)
{
    const char *name = copy_text(call, operands[0]);
    if (!name)
        return -errno;
    return may_read(call, file) ? read_attributes(call, file, name, operands + 1) : -ENODATA;
}

static result list_attributes(const struct call *call, int file, const __u64 *operands)
{
    return may_read(call, file) ? read_attributes(call, file, NULL, operands) : 0;
}

static result add_watch(const struct call *call, int file, const __u64 *operands)
{
    int instance = lent_copy(call, (int)call->args[0]);
    if (instance < 0)
        return -EBADF;
    return may_read(call, file)
               ? from_errno(inotify_add_watch(instance, own_fd_path(file),
                                              (uint32_t)operands[0] & ~(uint32_t)IN_DONT_FOLLOW))
               : -EACCES;
}

enum naming { BY_FD, BY_PATH, BY_LINK, AT_FOLDER, AFTER_INSTANCE };

static const struct form {
    int number;
    operation *run;
    enum naming naming;
    int flags;       /* which argument has the AT_ flags; 0 for none */
    bool only_reads; /* it then checks the grants itself */
} forms[] = {
    {SYS_utimensat, set_times, AT_FOLDER, 3},
    {SYS_fchmod, set_mode, BY_FD},
    {SYS_fchmodat, set_mode, AT_FOLDER},
    {NR_FCHMODAT2, set_mode, AT_FOLDER, 3},
    {SYS_fchown, set_owner, BY_FD},
    {SYS_fchownat, set_owner, AT_FOLDER, 4},
    {SYS_setxattr, set_attribute, BY_PATH},
    {SYS_lsetxattr, set_attribute, BY_LINK},
    {SYS_fsetxattr, set_attribute, BY_FD},
    {SYS_removexattr, remove_attribute, BY_PATH},
    {SYS_lremovexattr, remove_attribute, BY_LINK},
    {SYS_fremovexattr, remove_attribute, BY_FD},
    {SYS_getxattr, get_attribute, BY_PATH, .only_reads = true},
    {SYS_lgetxattr, get_attribute, BY_LINK, .only_reads = true},
    {SYS_listxattr, list_attributes, BY_PATH, .only_reads = true},
    {SYS_llistxattr, list_attributes, BY_LINK, .only_reads = true},
    {SYS_inotify_add_watch, add_watch, AFTER_INSTANCE, .only_reads = true},
#ifdef __x86_64__
    {SYS_chmod, set_mode, BY_PATH},
    {SYS_chown, set_owner, BY_PATH},
    {SYS_lchown, set_owner, BY_LINK},
    {SYS_utime, set_old_times, BY_PATH},
    {SYS_utimes, set_old_times, BY_PATH},
    {SYS_futimesat, set_old_times, AT_FOLDER},
#endif
};

static int open_descriptor(const struct call *call)
{
    errno = EBADF;
    return (int)call->args[0] < 0 ? -1 : open_as_caller(call, (int)call->args[0], "", true);
}

static int open_named_file(const struct call *call, const struct form *form)
{
    uint64_t address = call->args[form->naming >= AT_FOLDER];
    int flags = form->flags ? (int)call->args[form->flags] : 0;
    /* That is how futimens is made. */
    if (form->naming == BY_FD ||
        (form->naming == AT_FOLDER && !address && form->run != set_mode && form->run != set_owner))
        return open_descriptor(call);
    const char *path = copy_text(call, address);
    if (!path)
        return -1;
    errno = flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) ? EINVAL : ENOENT;
    if (errno == EINVAL || (!*path && !(flags & AT_EMPTY_PATH)))
        return -1;
    bool follow = form->naming != BY_LINK && !(flags & AT_SYMLINK_NOFOLLOW) &&
                  !(form->naming == AFTER_INSTANCE && call->args[2] & IN_DONT_FOLLOW);
    return open_as_caller(call, form->naming == AT_FOLDER ? (int)call->args[0] : AT_FDCWD, path,
                          follow);
}

result on_metadata(const struct call *call)
{
    const struct form *form = forms;
    while (form->number != call->number)
        if (++form == forms + COUNT(forms))
            return -ENOSYS;
    AUTO_CLOSE file = open_named_file(call, form);
    if (file < 0)
        return -errno;
    if (!form->only_reads && !may_change(call, file))
        return -EACCES;
    return form->run(call, file, call->args + (form->naming >= AT_FOLDER ? 2 : 1));
}

/* Only advice, so the kernel may answer the rest. A file that is not granted looks absent. */
result on_access(const struct call *call)
{
    bool at = call->number == SYS_faccessat || call->number == SYS_faccessat2;
    bool follow = call->number != SYS_faccessat2 || !(call->args[3] & AT_SYMLINK_NOFOLLOW);
    const char *path = copy_text(call, call->args[at]) ?: "";
    AUTO_CLOSE file =
        *path ? open_as_caller(call, at ? (int)call->args[0] : AT_FDCWD, path, follow) : -1;
    const char *place = file < 0 ? "" : location_of(file);
    enum path_access needed = call->args[at + 1] & W_OK ? PATH_DEVICE : PATH_LIST;
    if (place[0] != '/' || starts_with(place, "/dev/pts/") || starts_with(place, "/memfd:") ||
        plan_access(call->plan, place) >= needed)
        return CONTINUE;
    return plan_lacks(call->plan, place) ? -ENOENT : -EACCES;
}
