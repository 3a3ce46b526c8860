#include "io/display.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/timed_io.h"
#include "base/units.h"
#include "output/own_lines.h"

static int status_fd = -1;
static struct line_start line_start; /* of the one place where tsjail's own lines go */

void display_start_line(void)
{
    line_start = (struct line_start){0};
}

void display_clear_status(void)
{
    if (status_fd >= 0)
        timed_write(status_fd, ERASE_LINE, strlen(ERASE_LINE));
    status_fd = -1;
}

/* Done here and not in the parser, so that not even a parser that was taken over can forge a line.
 */
static void mark(const struct display *display, struct buffer *text)
{
    if (display->beside_own_lines)
        mark_forged_lines(line_start, text);
}

static void drop_sent(const struct display *display, struct buffer *text, size_t size)
{
    if (display->beside_own_lines)
        line_start_advance(&line_start, buffer_text(text), size);
    buffer_drop_front(text, size);
}

void display_write_some(struct display *display, struct buffer *text)
{
    display_clear_status();
    mark(display, text);
    ssize_t size = timed_write(display->fd, text->data, text->size);
    if (size >= 0)
        drop_sent(display, text, (size_t)size);
    else if (errno != EINTR && errno != EAGAIN)
        display->error = errno;
}

void display_take_rest(struct display *display, struct buffer *text, struct buffer *out)
{
    mark(display, text);
    buffer_append(out, text->data, text->size);
    drop_sent(display, text, text->size);
}

void display_status(struct display *display, const char *name, const struct stream_counts *counts)
{
    AUTO_BUFFER line = {0};
    buffer_format(&line,
                  "%s" ERASE_LINE "tsjail: %s: %" PRId64 " lines, %" PRId64
                  " KB so far; the end will follow",
                  display->mid_line ? "\n" : "", name, counts->lines, counts->bytes / KIB);
    timed_write(display->fd, line.data, line.size);
    display->mid_line = false;
    display_start_line();
    status_fd = display->fd;
}
