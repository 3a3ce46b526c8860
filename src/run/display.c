#include "run/display.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/timed_io.h"
#include "base/units.h"
#include "output/own_lines.h"

#define ERASE_LINE "\r\033[K"

static int status_fd = -1;
static struct line_start line_start; /* of the one place where tsjail's own lines go */

void display_mark(struct display *display)
{
    if (display->beside_own_lines)
        mark_forged_lines(line_start, &display->backlog);
}

void display_sent(struct display *display, size_t size)
{
    if (display->beside_own_lines)
        line_start_advance(&line_start, buffer_text(&display->backlog), size);
    buffer_drop_front(&display->backlog, size);
}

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

/* A line that was redrawn after its start had been shown starts over. */
static size_t skip_what_was_sent(struct display *display, const char *text)
{
    size_t sent = display->ahead.size;
    if (!starts_with(text, buffer_text(&display->ahead))) {
        buffer_add(&display->backlog, display->terminal ? ERASE_LINE : "\n");
        sent = 0;
    }
    buffer_resize(&display->ahead, 0);
    return sent;
}

void display_collect(struct display *display, struct pipeline *pipeline)
{
    struct buffer *text = &pipeline->shown;
    if (!text->size)
        return;
    size_t sent = display->ahead.size ? skip_what_was_sent(display, text->data) : 0;
    buffer_append(&display->backlog, text->data + sent, text->size - sent);
    display->mid_line = text->data[text->size - 1] != '\n';
    buffer_resize(text, 0);
}

static void show_status(struct display *display, const struct pipeline *pipeline, const char *name,
                        int fd)
{
    AUTO_BUFFER line = {0};
    buffer_format(&line,
                  "%s" ERASE_LINE "tsjail: %s: %" PRId64 " lines, %" PRId64
                  " KB so far; the end will follow",
                  display->mid_line ? "\n" : "", name, pipeline->newlines, pipeline->bytes / KIB);
    timed_write(fd, line.data, line.size);
    display->mid_line = false;
    display_start_line();
    status_fd = fd;
}

void display_update(struct display *display, const struct pipeline *pipeline, const char *name,
                    int fd)
{
    AUTO_BUFFER preview = {0};
    display->due = NONE;
    if (display->terminal && pipeline->shown_cut.head_spent && !display->backlog.size)
        show_status(display, pipeline, name, fd);
    pipeline_preview(pipeline, &preview);
    size_t sent = display->ahead.size;
    if (preview.size > sent && starts_with(preview.data, buffer_text(&display->ahead))) {
        buffer_append(&display->backlog, preview.data + sent, preview.size - sent);
        buffer_append(&display->ahead, preview.data + sent, preview.size - sent);
    }
}
