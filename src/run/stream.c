#include "run/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "run/brief.h"

enum { READ_SIZE = 64 << 10, MOST_BACKLOG = 256 << 10, BUSY_PIPE_SIZE = 1 << 20 };

bool stream_is_backed_up(const struct stream *stream)
{
    return stream->sink >= 0 && stream->pipeline.shown.size > MOST_BACKLOG;
}

void stream_poll(const struct stream *stream, struct pollfd events[2])
{
    events[0] = (struct pollfd){stream_is_backed_up(stream) ? -1 : stream->source, POLLIN, 0};
    /* Watched even with nothing to write, to learn that its reader has gone. */
    events[1] = (struct pollfd){stream->sink_error ? -1 : stream->sink,
                                stream->pipeline.shown.size ? POLLOUT : 0, 0};
}

static bool read_once(struct stream *stream)
{
    static char bytes[READ_SIZE] __attribute__((aligned(64)));
    ssize_t size = stream->source < 0 ? 0 : read(stream->source, bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        close_fd(&stream->source);
    if (size <= 0)
        return false;
    /* Only for a busy stream: large pipes count against a limit for each user. */
    if (!stream->enlarged && stream->pipeline.bytes > READ_SIZE) {
        fcntl(stream->source, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
        stream->enlarged = true;
    }
    pipeline_feed(&stream->pipeline, bytes, (size_t)size);
    return true;
}

/* The command finds its pipe closed, as it would with no tsjail in between. */
static void lose_sink(struct stream *stream, int cause)
{
    stream->sink_error = cause;
    close_fd(&stream->source);
    buffer_resize(&stream->pipeline.shown, 0);
}

static void write_some(struct stream *stream)
{
    struct buffer *text = &stream->pipeline.shown;
    ssize_t size = brief_write(stream->sink, text->data, text->size);
    if (size >= 0)
        buffer_drop_front(text, (size_t)size);
    else if (errno != EINTR && errno != EAGAIN)
        lose_sink(stream, errno);
}

bool stream_pump(struct stream *stream, const struct pollfd events[2])
{
    bool alive = stream_is_backed_up(stream);
    if (events[1].revents & (POLLERR | POLLHUP | POLLNVAL))
        lose_sink(stream, EPIPE);
    else if (events[1].revents)
        write_some(stream);
    return (events[0].revents && read_once(stream)) || alive;
}

void stream_finish(struct stream *stream)
{
    /* Bounded, in case the command passed its pipe to something outside that still writes. */
    for (int reads = 0; reads <= BUSY_PIPE_SIZE / READ_SIZE && read_once(stream);)
        reads++;
    close_fd(&stream->source);
    pipeline_finish(&stream->pipeline);
}

void stream_deliver(struct stream *stream)
{
    const struct buffer *text = &stream->pipeline.shown;
    if (stream->sink >= 0 && !stream->sink_error &&
        write_all(stream->sink, text->data, text->size) < 0)
        stream->sink_error = errno;
}
