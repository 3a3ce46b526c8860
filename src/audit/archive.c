#include "audit/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"

static const char *const streams[] = {"stdout", "stderr"};

const char *archive_folder(void)
{
    return path_join(state_folder(), "output");
}

const char *archive_path(const char *id, const char *stream)
{
    return is_plain_name(id) ? arena_format("%s/%s.%s", archive_folder(), id, stream) : NULL;
}

bool archive_exists(const char *id)
{
    for (size_t i = 0; i < COUNT(streams); i++) {
        const char *path = archive_path(id, streams[i]);
        if (path && path_exists(path))
            return true;
    }
    return false;
}

void archive_remove(const char *id)
{
    for (size_t i = 0; i < COUNT(streams); i++) {
        const char *path = archive_path(id, streams[i]);
        if (path)
            unlink(path);
    }
}

/* Removes the oldest files until one more of the largest size fits. */
static void make_room(void)
{
    AUTO_CLOSE folder = open(archive_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    strings names = {0};
    if (folder < 0 || list_folder(folder, ".", &names) < 0)
        return;
    int64_t bytes = ARCHIVE_MOST_BYTES, files = 1;
    /* IDs sort by time, so this goes from the newest to the oldest. */
    while (names.count > 0) {
        const char *name = names.items[--names.count];
        struct stat file;
        if ((!ends_with(name, ".stdout") && !ends_with(name, ".stderr")) ||
            fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        bytes += file.st_size;
        files++;
        if (bytes > ARCHIVES_MOST_BYTES || files > ARCHIVES_MOST_FILES)
            unlinkat(folder, name, 0);
    }
}

int archive_create(const char *id, const char *stream)
{
    const char *path = archive_path(id, stream);
    errno = EINVAL;
    if (!path || make_folders(archive_folder()) < 0)
        return -1;
    make_room();
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}
