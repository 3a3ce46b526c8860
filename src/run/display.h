/* What a person sees ahead of the final text: an unfinished line, and a status line once cut. */
#pragma once

#include "output/pipeline.h"

struct display {
    bool live;     /* there is a reader, and nothing is held back for a check */
    bool terminal; /* known once there is output */
    bool mid_line;
    bool beside_own_lines; /* it goes where tsjail's own lines go, and is not raw */
    int64_t due;           /* when to show more, or NONE */
    struct buffer ahead;   /* of the line, what the reader has already been sent */
    struct buffer backlog; /* what it has yet to be sent */
};

/* Moves the pipeline's released text to the backlog, less what was sent ahead. */
void display_collect(struct display *display, struct pipeline *pipeline);
void display_update(struct display *display, const struct pipeline *pipeline, const char *name,
                    int fd);
/* Both streams may share a terminal, so there is one status line, cleared before any write. */
void display_clear_status(void);

/* Before the backlog is written, and after, with how much of it was: see output/own_lines.h. */
void display_mark(struct display *display);
void display_sent(struct display *display, size_t size);
void display_start_line(void); /* something else has ended the reader's line */
