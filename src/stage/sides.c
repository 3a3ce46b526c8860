/* Reaches into the two trees, neither of which is trusted to be readable or free of links. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "stage/store.h"

int open_roots(struct stage *stage, struct error *error)
{
    stage->roots[STAGED] = open_no_links(stage->lock, "upper", O_PATH | O_DIRECTORY, 0);
    stage->roots[HOST] = open_no_links(AT_FDCWD, stage->workspace, O_PATH | O_DIRECTORY, 0);
    if (stage->roots[STAGED] < 0 || stage->roots[HOST] < 0 || restore_modes(stage) < 0)
        return fail_errno(error, "cannot open stage \"%s\" of %s", stage->name, stage->workspace);
    return 0;
}

void close_roots(struct stage *stage)
{
    close_fd(&stage->roots[STAGED]);
    close_fd(&stage->roots[HOST]);
}

int open_parent(const struct stage *stage, enum side side, const char *path)
{
    const char *slash = strrchr(path, '/');
    return open_no_links(stage->roots[side],
                         slash ? arena_copy_n(path, (size_t)(slash - path)) : ".",
                         O_PATH | O_DIRECTORY, 0);
}

/* Opening "." would need the right to search it. */
static int open_itself(const struct stage *stage, enum side side, const char *path)
{
    return strcmp(path, ".") == 0 ? fcntl(stage->roots[side], F_DUPFD_CLOEXEC, 0)
                                  : open_no_links(stage->roots[side], path, O_PATH | O_NOFOLLOW, 0);
}

/* The mode is 0 for what is absent. */
int status_of(const struct stage *stage, enum side side, const char *path, struct stat *status)
{
    *status = (struct stat){0};
    AUTO_CLOSE fd = open_itself(stage, side, path);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
    return fstat(fd, status);
}

int set_mode(const struct stage *stage, enum side side, const char *path, mode_t mode)
{
    struct stat status;
    AUTO_CLOSE fd = open_itself(stage, side, path);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    if ((status.st_mode ^ mode) & S_IFMT) {
        errno = ENOENT;
        return -1;
    }
    return chmod(arena_format("/proc/self/fd/%d", fd), mode & 07777);
}

int loosen(const struct stage *stage, enum side side, const char *path, mode_t mode)
{
    mode_t needed = S_ISDIR(mode) ? S_IRWXU : S_ISREG(mode) ? S_IRUSR : 0;
    if ((mode & needed) == needed)
        return 0;
    const char *note = arena_format("%d%o %s", side, mode, path);
    AUTO_CLOSE fd = open_no_links(stage->lock, "loosened", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd < 0 || write_all(fd, note, strlen(note) + 1) < 0)
        return -1;
    return set_mode(stage, side, path, mode | needed);
}

int restore_modes(const struct stage *stage)
{
    AUTO_BUFFER text = {0};
    strings notes = {0};
    AUTO_CLOSE fd = open_no_links(stage->lock, "loosened", O_RDONLY, 0);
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
            set_mode(stage, *note == '0' ? STAGED : HOST, rest + 1, mode);
    }
    return unlinkat(stage->lock, "loosened", 0);
}

/* A failure shows in the step that needed the access. */
void loosen_parents(const struct stage *stage, enum side side, const char *path)
{
    struct stat status;
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        const char *folder = end == path ? "." : arena_copy_n(path, (size_t)(end - path));
        if (status_of(stage, side, folder, &status) == 0 && S_ISDIR(status.st_mode))
            loosen(stage, side, folder, status.st_mode);
    }
}

/* What can't be opened goes with the rest of its file system. */
int flush_paths(const struct stage *stage, enum side side, const strings *paths)
{
    enum { MOST_ONE_BY_ONE = 1000 }; /* past that, the waits add up to more than syncing it all */
    size_t done = 0;
    for (; paths->count <= MOST_ONE_BY_ONE && done < paths->count; done++) {
        AUTO_CLOSE fd = open_no_links(stage->roots[side], paths->items[done],
                                      O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
        if (fd < 0)
            break;
        if (fsync(fd) < 0 && errno != EINVAL)
            return -1;
    }
    if (done == paths->count)
        return 0;
    loosen_parents(stage, side, ".");
    AUTO_CLOSE root = open_no_links(stage->roots[side], ".", O_RDONLY | O_DIRECTORY, 0);
    return root < 0 ? -1 : syncfs(root);
}
