#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "changes/sides.h"
#include "confine/confine.h"
#include "trust/trust.h"

int sides_confine(const struct sides *sides, bool writes_host, const char *also,
                  struct error *error)
{
    strings writable = {0};
    if (writes_host)
        APPEND(&writable, sides->workspace);
    if (writes_host && sides->repository)
        APPEND(&writable, sides->repository);
    FOR_EACH(folder, &writable)
        if (trust_record_writable(*folder) < 0)
            return fail_errno(error, "cannot record in %s that the workspace is written to",
                              state_folder());
    APPEND(&writable, sides->folder);
    if (also)
        APPEND(&writable, also);
    return confine_to_files("stage.bpf", &writable) < 0
               ? fail_errno(error, "cannot confine the process that reads the changes")
               : 0;
}

bool is_under(const char *path, const char *folder)
{
    return equal(folder, ".") || path_within(path, folder);
}

bool is_under_any(const char *path, const strings *folders)
{
    FOR_EACH(folder, folders)
        if (is_under(path, *folder))
            return true;
    return false;
}

const char *child_path(const char *folder, const char *name)
{
    return equal(folder, ".") ? name : arena_format("%s/%s", folder, name);
}

/* The part of a path below the outside repository, or NULL. Allocates nothing. */
static const char *within_repository(const struct sides *sides, const char *path)
{
    return sides->repository && path_within(path, OUTSIDE_REPOSITORY)
               ? path_relative(path, OUTSIDE_REPOSITORY)
               : NULL;
}

const char *host_path(const struct sides *sides, const char *path)
{
    const char *inside = within_repository(sides, path);
    return inside ? path_normal(sides->repository, inside) : path_normal(sides->workspace, path);
}

const char *path_on_host_side(const struct sides *sides, const char *absolute)
{
    if (path_within(absolute, sides->workspace))
        return path_relative(absolute, sides->workspace);
    return sides->repository && path_within(absolute, sides->repository)
               ? arena_format(OUTSIDE_REPOSITORY "%s", absolute + strlen(sides->repository))
               : NULL;
}

const char *shown_path(const struct sides *sides, const char *path)
{
    return within_repository(sides, path) ? host_path(sides, path) : path;
}

/* Allocates nothing, so that threads can call it. */
int open_path(const struct sides *sides, enum side side, const char *path, int flags)
{
    const char *inside = side == HOST ? within_repository(sides, path) : NULL;
    return open_no_links(inside ? sides->repository_root : sides->roots[side], inside ?: path,
                         flags, 0);
}

int open_parent(const struct sides *sides, enum side side, const char *path)
{
    return open_path(sides, side, path_parent(path), O_PATH | O_DIRECTORY);
}

/* Opening "." would need the right to search it. */
static int open_itself(const struct sides *sides, enum side side, const char *path)
{
    if (side == HOST && equal(within_repository(sides, path), "."))
        return fcntl(sides->repository_root, F_DUPFD_CLOEXEC, 0);
    return equal(path, ".") ? fcntl(sides->roots[side], F_DUPFD_CLOEXEC, 0)
                            : open_path(sides, side, path, O_PATH | O_NOFOLLOW);
}

/* The mode is 0 for what is absent. */
int status_of(const struct sides *sides, enum side side, const char *path, struct stat *status)
{
    *status = (struct stat){0};
    AUTO_CLOSE fd = open_itself(sides, side, path);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
    return fstat(fd, status);
}

int stat_child(const struct sides *sides, int folder, const char *name, struct stat *status)
{
    return equal(name, OUTSIDE_REPOSITORY) ? fstat(sides->repository_root, status)
                                           : fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW);
}

int set_mode(const struct sides *sides, enum side side, const char *path, mode_t mode)
{
    struct stat status;
    AUTO_CLOSE fd = open_itself(sides, side, path);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    if ((status.st_mode ^ mode) & S_IFMT) {
        errno = ENOENT;
        return -1;
    }
    return chmod(arena_format("/proc/self/fd/%d", fd), mode & 07777);
}

int loosen(const struct sides *sides, enum side side, const char *path, mode_t mode)
{
    mode_t needed = S_ISDIR(mode) ? S_IRWXU : S_ISREG(mode) ? S_IRUSR : 0;
    if ((mode & needed) == needed)
        return 0;
    const char *note = arena_format("%d%o %s", side, mode, path);
    AUTO_CLOSE fd = open_no_links(sides->lock, "loosened", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd < 0 || write_all(fd, note, strlen(note) + 1) < 0)
        return -1;
    return set_mode(sides, side, path, mode | needed);
}

int restore_modes(const struct sides *sides)
{
    AUTO_BUFFER text = {0};
    strings notes = {0};
    AUTO_CLOSE fd = open_no_links(sides->lock, "loosened", O_RDONLY, 0);
    if (fd < 0 || read_all(fd, &text, GIB) < 0)
        return errno == ENOENT ? 0 : -1;
    for (size_t at = 0; at + strlen(buffer_text(&text) + at) < text.size;
         at += strlen(text.data + at) + 1)
        APPEND(&notes, text.data + at);
    while (notes.count) {
        char *rest;
        const char *note = notes.items[--notes.count];
        mode_t mode = (mode_t)strtoul(note + 1, &rest, 8);
        /* A path that is gone, or is behind a mode already put back, needs nothing. */
        if (*rest == ' ')
            set_mode(sides, *note == '0' ? STAGED : HOST, rest + 1, mode);
    }
    return unlinkat(sides->lock, "loosened", 0);
}

/* A failure shows in the step that needed the access. */
void loosen_parents(const struct sides *sides, enum side side, const char *path)
{
    struct stat status;
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        const char *folder = end == path ? "." : arena_copy_n(path, (size_t)(end - path));
        if (status_of(sides, side, folder, &status) == 0 && S_ISDIR(status.st_mode))
            loosen(sides, side, folder, status.st_mode);
    }
}

/* What can't be opened goes with the rest of its file system. */
int flush_paths(const struct sides *sides, enum side side, const strings *paths)
{
    enum { MOST_ONE_BY_ONE = 1000 }; /* past that, the waits add up to more than syncing it all */
    size_t done = 0;
    for (; paths->count <= MOST_ONE_BY_ONE && done < paths->count; done++) {
        AUTO_CLOSE fd =
            open_path(sides, side, paths->items[done], O_RDONLY | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
            break;
        if (fsync(fd) < 0 && errno != EINVAL)
            return -1;
    }
    if (done == paths->count)
        return 0;
    loosen_parents(sides, side, ".");
    AUTO_CLOSE root = open_path(sides, side, ".", O_RDONLY | O_DIRECTORY);
    return root < 0 ? -1 : syncfs(root);
}
