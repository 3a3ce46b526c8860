#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sha2.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "changes/content.h"
#include "git/index.h"

enum { SMALLEST_HOLE = 4096 };

int open_content(const struct sides *sides, enum side side, const char *path, mode_t mode)
{
    enum { FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY };
    struct stat status;
    int fd = open_path(sides, side, path, FLAGS);
    if (fd < 0 && errno == EACCES && loosen(sides, side, path, mode) == 0) {
        fd = open_path(sides, side, path, FLAGS);
        set_mode(sides, side, path, mode);
    }
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))) {
        close_fd(&fd);
        errno = EINVAL;
    }
    return fd;
}

const char *link_text(const struct sides *sides, enum side side, const char *path)
{
    AUTO_CLOSE parent = open_parent(sides, side, path);
    return parent < 0 ? NULL : read_link(parent, path_name(path));
}

int open_version(const struct sides *sides, enum side side, const struct change *change)
{
    if (change->objects[side])
        return open_path(sides, STAGED, change->objects[side], O_RDONLY);
    loosen_parents(sides, side, change->path);
    return open_content(sides, side, change->path, change->modes[side]);
}

const char *version_link(const struct sides *sides, enum side side, const struct change *change)
{
    AUTO_BUFFER text = {0};
    if (!change->objects[side]) {
        loosen_parents(sides, side, change->path);
        return link_text(sides, side, change->path);
    }
    AUTO_CLOSE object = open_version(sides, side, change);
    return read_all(object, &text, PATH_MAX) < 0 ? NULL : buffer_to_arena(&text);
}

int copy_with_holes(int from, int to, off_t size)
{
    off_t at = 0;
    while ((at = lseek(from, at, SEEK_DATA)) >= 0 && at < size) {
        off_t end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || lseek(to, at, SEEK_SET) < 0 ||
            sendfile(to, from, &at, (size_t)MIN(MIN(end, size) - at, GIB)) <= 0)
            return -1;
    }
    return at >= 0 || errno == ENXIO ? ftruncate(to, size) : -1;
}

int copy_content(int from, int to)
{
    return ioctl(to, FICLONE, from) == 0 ? 0 : copy_with_holes(from, to, lseek(from, 0, SEEK_END));
}

static bool is_mostly_holes(const struct stat *status)
{
    return status->st_size > 64 * MIB && status->st_blocks * 512 < status->st_size / 2;
}

/* Threat: a command makes a sparse file of a terabyte. So for one with holes, only its data and
 * offsets are hashed. */
const char *content_hash(int fd)
{
    uint8_t block[65536];
    struct stat status;
    SHA2_CTX context;
    bool sparse = fstat(fd, &status) == 0 && is_mostly_holes(&status);
    SHA256Init(&context);
    for (ssize_t size = 1; size;) {
        off_t place = sparse ? lseek(fd, lseek(fd, 0, SEEK_CUR), SEEK_DATA) : 0;
        if ((size = place < 0 && errno == ENXIO
                        ? 0
                        : read(fd, block, sparse ? SMALLEST_HOLE : sizeof block)) < 0)
            return NULL;
        /* Whether zeros count as data can depend on the page cache. */
        if (sparse && size && !block[0] && !memcmp(block, block + 1, (size_t)size - 1))
            continue;
        if (sparse)
            SHA256Update(&context, (const uint8_t *)(size ? &place : &status.st_size),
                         sizeof place);
        SHA256Update(&context, block, (size_t)size);
    }
    return SHA256End(&context, arena_alloc(SHA256_DIGEST_STRING_LENGTH));
}

const char *index_meaning(int fd, const char *path, mode_t mode)
{
    AUTO_BUFFER bytes = {0};
    AUTO_BUFFER entries = {0};
    char hash[SHA256_DIGEST_STRING_LENGTH];
    if (!equal(path_name(path), "index") ||
        !(strstr(path, ".git/") || is_under(path, OUTSIDE_REPOSITORY)) ||
        read_from_start(fd, &bytes, 256 * MIB) < 0 ||
        !git_index_meaning(bytes.data, bytes.size, &entries))
        return "";
    return arena_format("/%06o%s", mode,
                        SHA256Data((const uint8_t *)buffer_text(&entries), entries.size, hash));
}
