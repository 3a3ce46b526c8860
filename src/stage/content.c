#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sha2.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "stage/parts.h"

int open_content(const struct stage *stage, enum side side, const char *path, mode_t mode)
{
    enum { FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY };
    struct stat status;
    int fd = open_no_links(stage->roots[side], path, FLAGS, 0);
    if (fd < 0 && errno == EACCES && loosen(stage, side, path, mode) == 0) {
        fd = open_no_links(stage->roots[side], path, FLAGS, 0);
        set_mode(stage, side, path, mode);
    }
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))) {
        close_fd(&fd);
        errno = EINVAL;
    }
    return fd;
}

const char *link_text(const struct stage *stage, enum side side, const char *path)
{
    AUTO_CLOSE parent = open_parent(stage, side, path);
    return parent < 0 ? NULL : read_link(parent, path_name(path));
}

static const char *hash_of(int fd)
{
    uint8_t block[65536];
    SHA2_CTX context;
    SHA256Init(&context);
    for (ssize_t size; (size = read(fd, block, sizeof block)) != 0;) {
        if (size < 0)
            return NULL;
        SHA256Update(&context, block, (size_t)size);
    }
    return SHA256End(&context, arena_alloc(SHA256_DIGEST_STRING_LENGTH));
}

/* Stands in for the content of another user's file, which a run can delete without reading. */
static const char *stamp_of(const struct stage *stage, const char *path)
{
    struct stat status;
    if (status_of(stage, HOST, path, &status) < 0)
        return NULL;
    return arena_format("%jd.%ld", (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

const char *fingerprint(const struct stage *stage, enum side side, const char *path, mode_t mode)
{
    const char *content = "";
    if (S_ISREG(mode)) {
        AUTO_CLOSE fd = open_content(stage, side, path, mode);
        content = fd >= 0 ? hash_of(fd) : side == HOST ? stamp_of(stage, path) : NULL;
    } else if (S_ISLNK(mode)) {
        content = link_text(stage, side, path);
        content = content ? note_key(NOTE_BASE, content) : NULL;
    }
    return content ? arena_format("%06o%s", mode & ~(mode_t)(S_ISUID | S_ISGID), content) : NULL;
}
