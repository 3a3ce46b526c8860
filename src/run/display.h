/* What a person sees ahead of the final text: an unfinished line, and a status line once cut. */
#pragma once

#include "output/pipeline.h"

struct display {
    bool live;     /* there is a reader, and nothing is held back for a check */
    bool terminal; /* known once there is output */
    bool mid_line;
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
