#include "run/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "base/timed_io.h"
#include "base/units.h"

enum {
    READ_SIZE = 256 << 10,
    USUAL_PIPE_SIZE = 64 << 10,
    MOST_BACKLOG = 256 << 10,
    BUSY_PIPE_SIZE = 1 << 20,
    SHORT_WAIT_US = 150000,
    TRICKLE_BYTES = 32 << 10,
    LONGEST_REST_US = 10000,
};

static void to_archive(void *archive, const char *text, size_t size)
{
    archive_append(archive, text, size);
}

void stream_init(struct stream *stream, int number, const struct spec *spec,
                 struct output_policy *policy, const char *run_id)
{
    const char *name = number == 1 ? "stdout" : "stderr";
    bool checked = number == 1 && spec->schema;
    bool can_be_cut =
        checked ||
        (!spec->raw && (spec->json || spec->max_output != NONE || spec->max_lines != NONE));
    *stream = (struct stream){
        .name = name,
        .source = -1,
        .rest_until = NONE,
        .sink = spec->json ? -1 : number,
        .own_sink = STDERR_FILENO,
        .archive_mode = spec->no_audit || !can_be_cut ? ARCHIVE_NONE : spec->archive,
        .checked = checked,
        .display = {.live = !spec->json && !checked, .due = NONE},
        .archive = {.id = run_id, .stream = name, .fd = -1},
    };
    pipeline_init(
        &stream->pipeline,
        (struct pipeline_options){
            .max_bytes = spec->max_output == NONE && !stream->display.live ? RESULT_MOST_TEXT
                                                                           : spec->max_output,
            .max_lines = spec->max_lines,
            .rules = &policy->stored,
            .shown_rules = policy->shown,
            .raw = spec->raw,
            .keep_colours = spec->keep_ansi,
            .fence = spec->fence ? arena_format("%s %s", name, random_hex(8)) : NULL,
            .uncut = {stream->archive_mode == ARCHIVE_MASKED ? to_archive : NULL, &stream->archive},
        });
}

static void keep_archive_if(struct stream *stream, bool needed)
{
    if (stream->archive_mode != ARCHIVE_NONE &&
        (needed || cutter_overflowed(&stream->pipeline.shown_cut)))
        archive_keep(&stream->archive);
}

void stream_take(struct stream *stream, const char *bytes, size_t size)
{
    struct display *display = &stream->display;
    if (display->live && !stream->pipeline.bytes) {
        display->terminal = isatty(stream->sink);
        display->beside_own_lines =
            !stream->pipeline.options.raw && same_file(stream->sink, stream->own_sink);
    }
    if (stream->checked && stream->written.size <= CHECKED_MOST_BYTES)
        buffer_append(&stream->written, bytes, size);
    if (stream->archive_mode == ARCHIVE_RAW)
        archive_append(&stream->archive, bytes, size);
    pipeline_feed(&stream->pipeline, bytes, size);
    keep_archive_if(stream, false);
    if (!display->live)
        return;
    display_collect(display, &stream->pipeline);
    if (display->due == NONE)
        display->due = monotonic_us() + SHORT_WAIT_US;
}

static bool is_backed_up(const struct stream *stream)
{
    return stream->display.backlog.size > MOST_BACKLOG;
}

void stream_poll(const struct stream *stream, struct pollfd events[2])
{
    bool waiting = is_backed_up(stream) || stream->rest_until != NONE;
    events[0] = (struct pollfd){waiting ? -1 : stream->source, POLLIN, 0};
    /* Watched even with nothing to write, to learn that its reader has gone. */
    events[1] = (struct pollfd){stream->sink_error ? -1 : stream->sink,
                                stream->display.backlog.size ? POLLOUT : 0, 0};
}

int64_t stream_due(const struct stream *stream)
{
    return MIN(stream->display.due, stream->rest_until);
}

/*
 * Waking the supervisor costs the command more than a small write does. So once the head is spent,
 * and nobody waits for the text, a trickle is left to gather for about one full read.
 */
static void pace(struct stream *stream, int64_t size)
{
    int64_t now = monotonic_us(), gap = MIN(now - stream->last_read, LONGEST_REST_US);
    stream->last_read = now;
    if (size < TRICKLE_BYTES && stream->pipeline.shown_cut.head_spent &&
        fcntl(stream->source, F_GETPIPE_SZ) >= BUSY_PIPE_SIZE)
        stream->rest_until = now + MIN(gap * READ_SIZE / size, LONGEST_REST_US);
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
    if (!stream->enlarged && stream->pipeline.bytes >= USUAL_PIPE_SIZE) {
        fcntl(stream->source, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
        stream->enlarged = true;
    }
    stream_take(stream, bytes, (size_t)size);
    pace(stream, size);
    return true;
}

/* The command finds its pipe closed, as it would with no tsjail in between. */
static void lose_sink(struct stream *stream, int cause)
{
    stream->sink_error = cause;
    close_fd(&stream->source);
    buffer_resize(&stream->display.backlog, 0);
}

static void write_some(struct stream *stream)
{
    struct buffer *text = &stream->display.backlog;
    display_clear_status();
    display_mark(&stream->display);
    ssize_t size = timed_write(stream->sink, text->data, text->size);
    if (size >= 0)
        display_sent(&stream->display, (size_t)size);
    else if (errno != EINTR && errno != EAGAIN)
        lose_sink(stream, errno);
}

bool stream_pump(struct stream *stream, const struct pollfd events[2])
{
    bool active = is_backed_up(stream), rested = monotonic_us() >= stream->rest_until;
    if (rested)
        stream->rest_until = NONE;
    if (events[1].revents & (POLLERR | POLLHUP | POLLNVAL))
        lose_sink(stream, EPIPE);
    else if (events[1].revents)
        write_some(stream);
    if (stream->display.due != NONE && monotonic_us() >= stream->display.due)
        display_update(&stream->display, &stream->pipeline, stream->name, stream->sink);
    return ((events[0].revents || (rested && !active)) && read_once(stream)) || active;
}

void stream_drain(struct stream *stream)
{
    /* Bounded, in case the command passed its pipe to something outside that still writes. */
    for (int reads = 0; reads <= BUSY_PIPE_SIZE / 4096 && read_once(stream);)
        reads++;
    close_fd(&stream->source);
    pipeline_finish_text(&stream->pipeline);
}

void stream_finish(struct stream *stream, bool withhold)
{
    struct pipeline *pipeline = &stream->pipeline;
    keep_archive_if(stream, withhold && pipeline->bytes);
    stream->archived = archive_close(&stream->archive);
    pipeline_finish(pipeline,
                    stream->archived
                        ? arena_format("read them: tsjail audit output %s%s", stream->archive.id,
                                       equal(stream->name, "stderr") ? " --stderr" : "")
                        : NULL);
    if (withhold) {
        buffer_resize(&pipeline->shown, 0);
        buffer_resize(&pipeline->stored, 0);
    }
}

void stream_take_rest(struct stream *stream, struct buffer *out)
{
    struct display *display = &stream->display;
    display_collect(display, &stream->pipeline);
    display_mark(display);
    buffer_append(out, display->backlog.data, display->backlog.size);
    display_sent(display, display->backlog.size);
}

void stream_deliver(struct stream *stream)
{
    AUTO_BUFFER rest = {0};
    if (stream->sink < 0 || stream->sink_error)
        return;
    display_clear_status();
    stream_take_rest(stream, &rest);
    if (write_all(stream->sink, rest.data, rest.size) < 0)
        stream->sink_error = errno;
}

void stream_free(struct stream *stream)
{
    pipeline_free(&stream->pipeline);
    buffer_free(&stream->written);
    buffer_free(&stream->display.ahead);
    buffer_free(&stream->display.backlog);
}
