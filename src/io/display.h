/* Writes a stream's filtered text to the caller, and a status line on a terminal while text is cut.
 */
#pragma once

#include "output/summary.h"

#define ERASE_LINE "\r\033[K"

struct display {
    int fd;                /* the caller's, or -1 if the text goes into the result */
    int error;             /* errno, once the caller can no longer be written to */
    bool mid_line;         /* the text so far does not end in a newline */
    bool beside_own_lines; /* it goes where tsjail's own lines go, and is not raw */
    int64_t status_due;    /* when to show the status line, or NONE */
};

/* These take what they have dealt with out of `text`. */
void display_write_some(struct display *display,
                        struct buffer *text); /* within a few milliseconds */
void display_take_rest(struct display *display, struct buffer *text, struct buffer *out);

void display_status(struct display *display, const char *name, const struct stream_counts *counts);
/* Both streams may share a terminal, so there is one status line, cleared before any write. */
void display_clear_status(void);
void display_start_line(void); /* something else has ended the caller's line */
