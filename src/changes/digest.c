/* Tells whether a file or folder of the host is still exactly what it was. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sha2.h>
#include <signal.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "changes/content.h"

/* The kernel grants a read lease only if nobody has the file open for writing. */
bool is_open_for_writing(int fd)
{
    struct statfs disk;
    /* Breaking the lease would otherwise send SIGIO, which kills. */
    if (fcntl(fd, F_SETSIG, SIGURG) < 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0) {
        fcntl(fd, F_SETLEASE, F_UNLCK);
        return false;
    }
    if (errno != EAGAIN)
        return false;
    /* Network file systems give that answer for other reasons too. */
    return fstatfs(fd, &disk) == 0 && disk.f_type != NFS_SUPER_MAGIC &&
           disk.f_type != CIFS_SUPER_MAGIC && disk.f_type != SMB2_SUPER_MAGIC;
}

static const char *file_digest(const struct sides *sides, const char *path,
                               const struct stat *status, bool closed)
{
    AUTO_CLOSE fd = open_content(sides, HOST, path, status->st_mode);
    if (fd < 0) /* another user's, which can be deleted without being read */
        return arena_format("%ju %jd.%ld", (uintmax_t)status->st_ino,
                            (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    if (closed && is_open_for_writing(fd)) {
        errno = ETXTBSY;
        return NULL;
    }
    return content_hash(fd);
}

static void add_text(SHA2_CTX *context, const char *text)
{
    SHA256Update(context, (const uint8_t *)text, strlen(text) + 1);
}

static int add_tree(const struct sides *sides, const char *path, bool closed, SHA2_CTX *context)
{
    struct stat status;
    strings names = {0};
    if (status_of(sides, HOST, path, &status) < 0)
        return -1;
    if (S_ISDIR(status.st_mode)) {
        if ((status.st_mode & 0500) != 0500)
            loosen(sides, HOST, path, status.st_mode);
        AUTO_CLOSE folder = open_path(sides, HOST, path, O_PATH | O_DIRECTORY);
        if (folder < 0 || list_folder(folder, ".", &names) < 0)
            return -1;
    }
    const char *content = S_ISREG(status.st_mode)   ? file_digest(sides, path, &status, closed)
                          : S_ISLNK(status.st_mode) ? link_text(sides, HOST, path)
                                                    : "";
    if (!content)
        return -1;
    add_text(context, arena_format("%o %zu %s", status.st_mode, names.count, content));
    FOR_EACH(name, &names) {
        add_text(context, *name);
        if (add_tree(sides, child_path(path, *name), closed, context) < 0)
            return -1;
    }
    return 0;
}

const char *tree_digest(const struct sides *sides, const char *path, bool closed)
{
    struct stat status;
    SHA2_CTX context;
    loosen_parents(sides, HOST, path);
    if (status_of(sides, HOST, path, &status) == 0 && !status.st_mode)
        return "";
    const void *mark = arena_mark();
    SHA256Init(&context);
    int outcome = add_tree(sides, path, closed, &context), cause = errno;
    arena_release(mark);
    restore_modes(sides); /* before a rename takes those paths away */
    errno = cause;
    return outcome < 0 ? NULL : SHA256End(&context, arena_alloc(SHA256_DIGEST_STRING_LENGTH));
}
