/* The socket files that the jail has made, which are the only ones that it may connect to. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "broker/sockets.h"

enum { MOST_FILES = 1024 };

/* Each is held open, so that no socket of the host's can get its inode number. */
static int files[MOST_FILES];
static size_t count;

bool is_own_socket_file(const struct stat *file)
{
    struct stat own;
    for (size_t i = 0; i < count; i++)
        if (fstat(files[i], &own) == 0 && own.st_dev == file->st_dev && own.st_ino == file->st_ino)
            return true;
    return false;
}

static void forget_removed(void)
{
    struct stat own;
    for (size_t i = count; i--;)
        if (fstat(files[i], &own) < 0 || !own.st_nlink) {
            close(files[i]);
            files[i] = files[--count];
        }
}

static mode_t callers_umask(const struct call *call)
{
    char status[256];
    read_file_at(AT_FDCWD, arena_format("/proc/%d/status", call->pid), status, sizeof status);
    const char *field = strstr(status, "\nUmask:");
    return field ? (mode_t)strtoul(strchr(field, ':') + 1, NULL, 8) : 077;
}

/*
 * Threat: the command renames a socket of the host's to the path just after the bind. So the new
 * file is made sticky for a moment, which chmod in the jail can't do to a socket.
 */
result bind_path(const struct call *call, int socket, const struct address *address)
{
    struct stat status;
    forget_removed();
    if (count == MOST_FILES)
        return -ENOBUFS;
    AUTO_CLOSE cwd = open_as_caller(call, AT_FDCWD, "", true);
    mode_t own_mask = umask(callers_umask(call));
    bool failed = cwd < 0 || fchdir(cwd) < 0 || fstat(socket, &status) < 0 ||
                  fchmod(socket, status.st_mode | S_ISVTX) < 0 ||
                  bind(socket, &address->any, address->size) < 0;
    umask(own_mask);
    if (failed)
        return -errno;
    int file = open(address->bytes + sizeof(sa_family_t), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fstat(file, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_mode & S_ISVTX &&
        plan_access(call->plan, location_of(file)) == PATH_WRITE) {
        chmod(own_fd_path(file), status.st_mode & ACCESSPERMS);
        files[count++] = file;
    } else {
        close_fd(&file);
    }
    return 0;
}
