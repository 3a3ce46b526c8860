#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/timed_io.h"
#include "base/units.h"

enum { CHUNK = 64 << 10, END_AGAIN_US = 50000 };

int input_open(struct input *input)
{
    struct stat status;
    int ends[2];
    if (fstat(0, &status) < 0)
        return -1;
    if (S_ISDIR(status.st_mode) ||
        (S_ISCHR(status.st_mode) && (status.st_rdev == makedev(1, 3) || isatty(0))))
        return 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    input->command_end = ends[0];
    input->pipe = ends[1];
    input->type = status.st_mode & S_IFMT;
    input->lending = input->type == S_IFIFO || input->type == S_IFSOCK;
    /* With room for one write only, "writable" means that the command has read it all. */
    if (input->lending && fcntl(input->pipe, F_SETPIPE_SZ, PIPE_BUF) < 0)
        return -1;
    return fcntl(input->pipe, F_SETFL, O_NONBLOCK);
}

void input_poll(const struct input *input, struct pollfd events[2])
{
    bool waiting = input->lent || input->pending.size;
    bool ended = input->pipe < 0 || input->end_due != NONE;
    events[0] = (struct pollfd){ended || waiting ? -1 : 0, POLLIN, 0};
    events[1] = (struct pollfd){waiting ? input->pipe : -1, POLLOUT, 0};
}

static ssize_t lend(struct input *input)
{
    char bytes[PIPE_BUF];
    if (input->type == S_IFIFO)
        return tee(0, input->pipe, sizeof bytes, SPLICE_F_NONBLOCK);
    ssize_t size = recv(0, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    return size <= 0 ? size : write(input->pipe, bytes, (size_t)size);
}

static void take_lent(struct input *input, size_t size)
{
    char bytes[PIPE_BUF];
    if (size)
        timed_read(0, bytes, size);
    input->lent = 0;
    input->lending = false;
}

/*
 * A terminal has no end but Ctrl-D, which serves one read, and is lost if the reader changes the
 * terminal's mode first. So it is typed again whenever the last one is gone.
 */
static void type_end_of_input(struct input *input)
{
    AUTO_CLOSE reader = ioctl(input->pipe, TIOCGPTPEER, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (poll(&(struct pollfd){reader, POLLIN, 0}, 1, 0) == 0)
        timed_write(input->pipe, "\4", 1);
    input->end_due = monotonic_us() + END_AGAIN_US;
}

static void end_input(struct input *input)
{
    if (input->to_terminal)
        type_end_of_input(input);
    else
        close_fd(&input->pipe);
}

static void fetch(struct input *input)
{
    ssize_t size =
        input->lending ? lend(input) : timed_read(0, buffer_reserve(&input->pending, CHUNK), CHUNK);
    if (size > 0 && input->lending)
        input->lent = (size_t)size;
    else if (size > 0)
        buffer_resize(&input->pending, (size_t)size);
    else if (size == 0 || (errno != EINTR && errno != EAGAIN))
        end_input(input);
}

static void pass_on(struct input *input)
{
    if (input->lent) {
        take_lent(input, input->lent);
        fcntl(input->pipe, F_SETPIPE_SZ, CHUNK);
        return;
    }
    ssize_t size = write(input->pipe, input->pending.data, input->pending.size);
    if (size > 0)
        buffer_drop_front(&input->pending, (size_t)size);
    else if (errno != EAGAIN && errno != EINTR)
        close_fd(&input->pipe);
}

void input_pump(struct input *input, const struct pollfd events[2])
{
    if (events[1].revents)
        pass_on(input);
    else if (events[0].revents)
        fetch(input);
    else if (input->end_due != NONE && monotonic_us() >= input->end_due)
        type_end_of_input(input);
}

void input_finish(struct input *input)
{
    int unread = 0;
    if (input->command_end >= 0 && ioctl(input->command_end, FIONREAD, &unread) == 0) {
        if (input->lent >= (size_t)unread)
            take_lent(input, input->lent - (size_t)unread);
        if (input->type == S_IFREG)
            lseek(0, -(off_t)((size_t)unread + input->pending.size), SEEK_CUR);
    }
    close_fd(&input->command_end);
    close_fd(&input->pipe);
    buffer_free(&input->pending);
}
