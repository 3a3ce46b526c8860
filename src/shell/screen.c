#include "shell/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "output/cut.h"
#include "output/own_lines.h"

enum { PIPE = OUTPUT_FDS, SOURCES }; /* places among the poll events */
enum { MOST_UNREAD = 1 << 20, READ_SIZE = 16384, PREVIEW_AFTER_US = 20000 };

static struct buffer *unread(struct screen *screen)
{
    return &screen->output.summary.streams[0].text[FORM_SHOWN];
}

int screen_open(struct screen *screen, struct output_policy *masks)
{
    static const struct spec uncut = {
        .max_output = NONE, .max_lines = NONE, .idle_timeout = NONE, .no_audit = true};
    int ends[2] = {-1, -1}, status = pipe2(ends, O_CLOEXEC | O_NONBLOCK);
    *screen = (struct screen){.pipe = ends[1]};
    output_init(&screen->output, &uncut, masks, NULL);
    screen->output.setup.sources[0] = ends[0];
    screen->output.setup.preview_after_us = PREVIEW_AFTER_US;
    screen->output.displays[0].fd = screen->output.displays[1].fd = -1;
    return status;
}

void screen_poll(const struct screen *screen, const int sources[SCREEN_SOURCES],
                 struct pollfd events[SCREEN_FDS])
{
    output_poll(&screen->output, events);
    events[PIPE] = (struct pollfd){screen->pending.size ? screen->pipe : -1, POLLOUT, 0};
    for (size_t i = 0; i < SCREEN_SOURCES; i++)
        events[SOURCES + i] = (struct pollfd){
            screen->pending.size || (i == SCREEN_TERMINAL && screen->terminal_ended) ? -1
                                                                                     : sources[i],
            POLLIN, 0};
}

/* Returns false at its end. */
static bool take_from(struct screen *screen, int fd)
{
    ssize_t size = read(fd, buffer_reserve(&screen->pending, READ_SIZE), READ_SIZE);
    if (size > 0)
        buffer_resize(&screen->pending, screen->pending.size + (size_t)size);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

int screen_pump(struct screen *screen, const struct pollfd events[SCREEN_FDS], struct error *error)
{
    struct buffer *pending = &screen->pending, *text = unread(screen);
    const struct pollfd *terminal = &events[SOURCES + SCREEN_TERMINAL],
                        *set = &events[SOURCES + SCREEN_LEFTOVERS];
    struct epoll_event ready;
    if (terminal->revents)
        screen->terminal_ended = !take_from(screen, terminal->fd);
    if (set->revents && epoll_wait(set->fd, &ready, 1, 0) == 1 &&
        !take_from(screen, ready.data.fd)) {
        epoll_ctl(set->fd, EPOLL_CTL_DEL, ready.data.fd, NULL);
        close(ready.data.fd);
    }
    ssize_t written = pending->size ? write(screen->pipe, pending->data, pending->size) : 0;
    if (written > 0)
        buffer_drop_front(pending, (size_t)written);
    if (text->size > 2 * (size_t)MOST_UNREAD)
        buffer_drop_front(text, text->size - MOST_UNREAD);
    return output_pump(&screen->output, events, error);
}

void screen_read(struct screen *screen, const struct spec *spec, struct buffer *out)
{
    struct cutter cutter = {spec->max_output, spec->max_lines};
    cutter_feed(&cutter, unread(screen)->data, unread(screen)->size, out);
    cutter_finish(&cutter, out);
    mark_forged_lines((struct line_start){0}, out);
    buffer_resize(unread(screen), 0);
}

void screen_close(struct screen *screen)
{
    output_free(&screen->output);
    close_fd(&screen->pipe);
    buffer_free(&screen->pending);
}
