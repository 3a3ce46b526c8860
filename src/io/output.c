#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "audit/archive.h"
#include "base/channel.h"
#include "base/file.h"
#include "base/host.h"
#include "base/units.h"
#include "confine/confine.h"

enum { SOURCES = 0, DISPLAYS = 2, SOCKET = 4 }; /* places among the poll events */
enum { MOST_BACKLOG = 256 << 10, SHORT_WAIT_US = 150000, PATIENCE_US = 300000000 };

/* More than an honest parser sends, so that one that was taken over can't use up our memory. */
static const size_t most_text[FORMS] = {272 * MIB, MIB};

void output_init(struct output *output, const struct spec *spec, struct output_policy *policy,
                 const char *id)
{
    *output = (struct output){
        .setup = {spec, policy, .id = id, .sources = {-1, -1}, .preview_after_us = SHORT_WAIT_US},
        .own_fd = STDERR_FILENO,
        .socket = -1,
    };
    for (int i = 0; i < 2; i++)
        output->displays[i] = (struct display){spec->json ? -1 : i + 1, .status_due = NONE};
}

static struct buffer *backlog(struct output *output, size_t stream)
{
    return &output->summary.streams[stream].text[FORM_SHOWN];
}

static int start_parser(struct output *output)
{
    struct parser_setup *setup = &output->setup;
    for (size_t i = 0; i < 2; i++) {
        struct display *display = &output->displays[i];
        setup->terminal[i] = isatty(display->fd);
        display->beside_own_lines = !setup->spec->raw && same_file(display->fd, output->own_fd);
    }
    output->parser = fork_helper(&output->socket, setup->sources, 2);
    if (output->parser == 0)
        parser_main(setup, output->socket);
    close_fd(&setup->sources[0]);
    close_fd(&setup->sources[1]);
    /* A parser that stops reading its orders must not stop us from keeping the deadline. */
    return output->parser < 0 ? -1 : fcntl(output->socket, F_SETFL, O_NONBLOCK);
}

/* If it can't be sent, the parser has failed, and the socket's hang-up will say so. */
static void order(struct output *output, enum parser_order kind, size_t stream, int value, int fd)
{
    struct message message = {kind, .detail = (int32_t)stream, .value = value};
    if (output->socket >= 0 && channel_send(output->socket, message, fd, 0) < 0)
        shutdown(output->socket, SHUT_RDWR);
}

/* Half a file would pass for the whole output, so none is left. */
static void drop_archive(struct output *output, size_t stream, int cause)
{
    struct stream_summary *summary = &output->summary.streams[stream];
    if (summary->archived)
        unlink(archive_path(output->setup.id, stream_name(stream)));
    summary->archived = false;
    errno = cause;
    error_set_errno(&summary->archive_error, "cannot archive %s in %s", stream_name(stream),
                    archive_folder());
}

static bool open_archive(struct output *output, size_t stream)
{
    const struct spec *spec = output->setup.spec;
    struct stream_summary *summary = &output->summary.streams[stream];
    if (spec->no_audit || spec->archive == ARCHIVE_NONE || summary->archived ||
        summary->archive_error.message[0])
        return false;
    AUTO_CLOSE file = archive_create(output->setup.id, stream_name(stream));
    summary->archived = file >= 0;
    if (file < 0)
        drop_archive(output, stream, errno);
    order(output, ORDER_ARCHIVE, stream, 0, file);
    return true;
}

static void take_totals(struct output *output, const struct parser_totals *totals)
{
    struct output_summary *summary = &output->summary;
    for (size_t i = 0; i < 2; i++) {
        summary->streams[i].counts = totals->counts[i];
        if (totals->archive_errno[i])
            drop_archive(output, i, totals->archive_errno[i]);
    }
    summary->clues.symptoms = totals->symptoms;
    if (output->setup.schema)
        memcpy(summary->mismatch.message, totals->mismatch.message,
               sizeof summary->mismatch.message - 1);
    output->done = true;
}

union reply_body {
    char text[REPLY_MOST_BYTES];
    struct stream_counts counts;
    struct flagged flagged;
    struct parser_totals totals;
};

/* The parser may have been taken over, so each index and size is checked. False if one is wrong. */
static bool take_reply(struct output *output, struct reply header, union reply_body *body,
                       size_t size)
{
    struct stream_summary *stream = &output->summary.streams[header.stream];
    struct display *display = &output->displays[header.stream];
    strings *words = output->summary.clues.words;
    uint32_t index = header.index;
    if (header.kind == REPLY_TEXT && size && index < FORMS &&
        stream->text[index].size < most_text[index]) {
        buffer_append(&stream->text[index], body->text, size);
        display->mid_line = index == FORM_SHOWN ? body->text[size - 1] != '\n' : display->mid_line;
    } else if (header.kind == REPLY_PROGRESS && size == sizeof body->counts) {
        stream->counts = body->counts;
        output->active = true;
        if (index && output->setup.terminal[header.stream])
            display->status_due = MIN(display->status_due, monotonic_us() + SHORT_WAIT_US);
    } else if (header.kind == REPLY_FLAGGED && size == sizeof body->flagged && index < FORMS &&
               stream->flagged[index].count <= MOST_RULES) {
        body->flagged.rule[sizeof body->flagged.rule - 1] = '\0';
        APPEND(&stream->flagged[index], body->flagged);
    } else if (header.kind == REPLY_CLUE && size < PATH_MAX && index < SYMPTOMS_WITH_WORDS &&
               words[index].count < MOST_CLUE_WORDS) {
        APPEND(&words[index], arena_copy_n(body->text, size));
    } else if (header.kind == REPLY_DONE && size == sizeof body->totals) {
        take_totals(output, &body->totals);
    } else {
        return header.kind == REPLY_NEED_ARCHIVE && open_archive(output, header.stream);
    }
    return true;
}

static bool hear_parser(struct output *output)
{
    static union reply_body body;
    struct reply header;
    struct iovec parts[] = {{&header, sizeof header}, {&body, sizeof body}};
    ssize_t size = readv(output->socket, parts, COUNT(parts));
    /* ECONNRESET only says that it left an order unread; its own messages may still be queued. */
    if (size < 0)
        return errno == EAGAIN || errno == ECONNRESET;
    return (size_t)size >= sizeof header && header.stream < 2 &&
           take_reply(output, header, &body, (size_t)size - sizeof header);
}

static int lose_parser(struct output *output, struct error *error)
{
    if (output->parser < 0) {
        error_set_errno(error, "cannot start the process that filters the command's output");
        error_hint(error, "check ulimit -u, ulimit -n and free memory");
    } else {
        error_set(error,
                  "the process that filters the command's output failed, so the rest is withheld");
        error_hint(error, "unless it was killed or ran out of memory, report this as a bug");
    }
    output->failed = true;
    end_helper(&output->parser);
    close_fd(&output->socket);
    for (size_t i = 0; i < 2; i++) {
        close_fd(&output->setup.sources[i]);
        drop_archive(output, i, ECHILD);
    }
    output->done = true;
    return -1;
}

void output_poll(const struct output *output, struct pollfd events[OUTPUT_FDS])
{
    for (size_t i = 0; i < 2; i++) {
        const struct display *display = &output->displays[i];
        bool has_text = output->summary.streams[i].text[FORM_SHOWN].size;
        events[SOURCES + i] = (struct pollfd){output->setup.sources[i], POLLIN, 0};
        /* Watched even with nothing to write, to learn that its reader has gone. */
        events[DISPLAYS + i] =
            (struct pollfd){display->error ? -1 : display->fd, has_text ? POLLOUT : 0, 0};
    }
    events[SOCKET] = (struct pollfd){output->socket, POLLIN, 0};
}

int64_t output_due(const struct output *output)
{
    return MIN(output->displays[0].status_due, output->displays[1].status_due);
}

static void pump_display(struct output *output, size_t stream, short event)
{
    struct display *display = &output->displays[stream];
    struct buffer *text = backlog(output, stream);
    if (event & (POLLERR | POLLHUP | POLLNVAL))
        display->error = EPIPE;
    else if (event)
        display_write_some(display, text);
    if (display->error)
        buffer_resize(text, 0);
    if (display->error && event) {
        /* The command finds its pipe closed, as it would with no tsjail in between. */
        close_fd(&output->setup.sources[stream]);
        order(output, ORDER_CLOSE, stream, 0, -1);
    }
    if (monotonic_us() >= display->status_due) {
        display->status_due = NONE;
        if (!text->size)
            display_status(display, stream_name(stream), &output->summary.streams[stream].counts);
    }
    bool backed_up = display->fd >= 0 && text->size > MOST_BACKLOG;
    output->active |= output->paused[stream];
    if (backed_up != output->paused[stream])
        order(output, ORDER_PAUSE, stream, output->paused[stream] = backed_up, -1);
}

/* A command that prints nothing needs no parser, and so pays nothing for one. */
static int start_parser_if_needed(struct output *output, const struct pollfd sources[2])
{
    for (size_t i = 0; i < 2; i++)
        if (sources[i].revents && !(sources[i].revents & POLLIN))
            close_fd(&output->setup.sources[i]);
    output->active |= (sources[0].revents | sources[1].revents) & POLLIN;
    return (sources[0].revents | sources[1].revents) & POLLIN ? start_parser(output) : 0;
}

int output_pump(struct output *output, const struct pollfd events[OUTPUT_FDS], struct error *error)
{
    /* It may end only when it is told to. */
    if (events[SOCKET].revents && (!hear_parser(output) || output->done))
        return lose_parser(output, error);
    pump_display(output, 0, events[DISPLAYS].revents);
    pump_display(output, 1, events[DISPLAYS + 1].revents);
    return start_parser_if_needed(output, events + SOURCES) < 0 ? lose_parser(output, error) : 0;
}

int output_finish(struct output *output, bool find_clues, struct error *error)
{
    struct pollfd events[OUTPUT_FDS];
    if (output->done)
        return 0;
    output_poll(output, events);
    if (!output->parser &&
        (poll(events + SOURCES, 2, 0) < 0 || start_parser_if_needed(output, events + SOURCES) < 0))
        return lose_parser(output, error);
    /* No output at all still has to be checked against a schema. */
    if (!output->parser && output->setup.schema && start_parser(output) < 0)
        return lose_parser(output, error);
    order(output, ORDER_FINISH, 0, find_clues, -1);
    for (int64_t deadline = monotonic_us() + PATIENCE_US; output->parser && !output->done;)
        if (!wait_until(output->socket, POLLIN, deadline, -1) || !hear_parser(output))
            return lose_parser(output, error);
    return 0;
}

void output_deliver(struct output *output)
{
    display_clear_status();
    for (size_t i = 0; i < 2; i++) {
        struct display *display = &output->displays[i];
        AUTO_BUFFER rest = {0};
        if (display->fd < 0 || display->error)
            continue;
        display_take_rest(display, backlog(output, i), &rest);
        if (write_all(display->fd, rest.data, rest.size) < 0)
            display->error = errno;
    }
}

bool output_left_line_open(const struct output *output)
{
    for (const struct display *display = output->displays; display < output->displays + 2;
         display++)
        if (display->mid_line && same_file(display->fd, output->own_fd))
            return true;
    return false;
}

void output_free(struct output *output)
{
    end_helper(&output->parser);
    close_fd(&output->socket);
    for (size_t i = 0; i < 2; i++) {
        close_fd(&output->setup.sources[i]);
        buffer_free(&output->summary.streams[i].text[FORM_SHOWN]);
        buffer_free(&output->summary.streams[i].text[FORM_STORED]);
    }
}
