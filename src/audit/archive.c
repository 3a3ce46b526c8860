#include "audit/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "audit/archive_folder.h"
#include "base/file.h"

/* Half a file would pass for the whole output, so none is left. */
static void give_up(struct archive *archive)
{
    error_set_errno(&archive->error, "cannot archive %s in %s", archive->stream, archive_folder());
    error_hint(&archive->error, "check its permissions, and that its disk has room");
    if (archive->fd >= 0)
        unlink(archive_path(archive->id, archive->stream));
    close_fd(&archive->fd);
}

void archive_append(struct archive *archive, const char *bytes, size_t size)
{
    int64_t room = ARCHIVE_MOST_BYTES - archive->bytes;
    archive->bytes += (int64_t)size;
    if (room <= 0 || size == 0 || archive->error.message[0])
        return;
    size_t taken = size < (size_t)room ? size : (size_t)room;
    if (archive->fd < 0)
        buffer_append(&archive->held, bytes, taken);
    else if (write_all(archive->fd, bytes, taken) < 0)
        give_up(archive);
}

static int create_file(const struct archive *archive)
{
    const char *path = archive_path(archive->id, archive->stream);
    errno = EINVAL;
    if (!path || make_folders(archive_folder()) < 0)
        return -1;
    archive_make_room();
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

void archive_keep(struct archive *archive)
{
    if (archive->fd >= 0 || archive->error.message[0])
        return;
    archive->fd = create_file(archive);
    if (archive->fd < 0 || write_all(archive->fd, archive->held.data, archive->held.size) < 0)
        give_up(archive);
    buffer_free(&archive->held);
}

bool archive_close(struct archive *archive)
{
    bool kept = archive->fd >= 0;
    close_fd(&archive->fd);
    buffer_free(&archive->held);
    return kept;
}
