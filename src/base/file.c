#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"

void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int close_all_except(const int *kept, size_t count)
{
    for (unsigned from = 3;;) {
        unsigned next = ~0U;
        for (size_t i = 0; i < count; i++)
            if (kept[i] >= (int)from && (unsigned)kept[i] < next)
                next = (unsigned)kept[i];
        if (next > from && syscall(SYS_close_range, from, next - 1, 0) < 0)
            return -1;
        if (next == ~0U)
            return 0;
        from = next + 1;
    }
}

int open_no_links(int folder, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = (unsigned)flags | O_CLOEXEC, .mode = mode, .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

int write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return -1;
        done += written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

int read_all(int fd, struct buffer *out, size_t limit)
{
    enum { STEP = 16384 };
    while (out->size <= limit) {
        ssize_t size = read(fd, buffer_reserve(out, STEP), STEP);
        buffer_resize(out, out->size + (size < 0 ? 0 : (size_t)size));
        if (size == 0 || (size < 0 && errno != EINTR))
            return (int)size;
    }
    errno = EFBIG;
    return -1;
}

int read_from_start(int fd, struct buffer *out, size_t limit)
{
    return lseek(fd, 0, SEEK_SET) < 0 ? -1 : read_all(fd, out, limit);
}

int memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("tsjail", MFD_CLOEXEC);
    if (fd >= 0 && (write_all(fd, bytes, size) < 0 || lseek(fd, 0, SEEK_SET) < 0))
        close_fd(&fd);
    return fd;
}

bool wait_until(int fd, short event, int64_t deadline_us, int interrupt)
{
    enum { LONGEST_POLL_MS = 60000 };
    struct pollfd events[] = {{fd, event, 0}, {interrupt, POLLIN, 0}};
    for (int64_t left; (left = deadline_us - monotonic_us()) > 0 && !events[1].revents;)
        if (poll(events, 2, (int)MIN(left / 1000 + 1, LONGEST_POLL_MS)) > 0 && events[0].revents)
            return true;
    return false;
}

int write_file_at(int folder, const char *path, const char *text)
{
    AUTO_CLOSE fd = openat(folder, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

ssize_t read_file_at(int folder, const char *path, char *text, size_t capacity)
{
    AUTO_CLOSE fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity - 1);
    text[size < 0 ? 0 : size] = '\0';
    return size;
}

static void append_utf16(struct buffer *out, const uint8_t *in, size_t size, bool big_endian)
{
    uint32_t high = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t unit = (uint32_t)in[i + !big_endian] << 8 | in[i + big_endian];
        if ((unit & 0xfc00) == 0xd800)
            high = unit & 0x3ff;
        else if ((unit & 0xfc00) == 0xdc00)
            utf8_append(out, 0x10000 + (high << 10 | (unit & 0x3ff)));
        else
            utf8_append(out, unit);
    }
}

static int decode_text(const char *bytes, size_t size, char **text, struct error *error)
{
    AUTO_BUFFER decoded = {0};
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))) {
        append_utf16(&decoded, (const uint8_t *)bytes, size, bytes[0] == '\xfe');
        bytes = buffer_text(&decoded);
        size = decoded.size;
    }
    if (memchr(bytes, '\0', size)) {
        error_set(error, "this is not a text file (it holds a NUL byte)");
        return with_hint(error, "save it as UTF-8");
    }
    *text = arena_copy_n(bytes, size);
    while (starts_with(*text, "\xef\xbb\xbf"))
        *text += 3;
    return 0;
}

int read_text_file(const char *path, size_t limit, char **text, struct error *error)
{
    AUTO_BUFFER bytes = {0};
    AUTO_CLOSE fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_path(error, path);
    if (read_all(fd, &bytes, limit) < 0) {
        if (errno != EFBIG)
            return fail_errno(error, "cannot read %s", path);
        error_set(error, "%s is over the limit of %s", path, format_size((int64_t)limit));
        return with_hint(error, "check that it is the right file");
    }
    if (decode_text(buffer_text(&bytes), bytes.size, text, error) < 0)
        return with_place(error, "%s", path);
    return 0;
}

int replace_file(const char *path, const void *bytes, size_t size, struct error *error)
{
    char *draft = arena_format("%s.XXXXXX", path);
    AUTO_CLOSE fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && write_all(fd, bytes, size) == 0 && rename(draft, path) == 0)
        return 0;
    error_set_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlink(draft);
    return -1;
}

int make_folders(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    if (errno != ENOENT || !strchr(path, '/') || make_folders(path_parent(path)) < 0)
        return -1;
    return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : -1;
}

int list_folder(int folder, const char *path, strings *names)
{
    int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream) {
        close_fd(&fd);
        return -1;
    }
    for (const struct dirent *entry; (errno = 0, entry = readdir(stream));)
        if (!equal(entry->d_name, ".") && !equal(entry->d_name, ".."))
            APPEND(names, arena_copy(entry->d_name));
    int cause = errno;
    closedir(stream);
    strings_sort(names);
    errno = cause;
    return cause ? -1 : 0;
}
