/* One of the command's output streams, from its pipe to the caller. */
#pragma once

#include <poll.h>

#include "output/pipeline.h"

struct stream {
    const char *name;
    int source;     /* the command's pipe, or -1 */
    int sink;       /* the caller's descriptor, or -1 if the text goes into the result */
    int sink_error; /* errno, once the caller can no longer be written to */
    bool enlarged;
    struct pipeline pipeline;
};

/* Fills two entries: the source's and the sink's. */
void stream_poll(const struct stream *stream, struct pollfd events[2]);
/* Returns whether the command was active: it wrote, or the reader is keeping it waiting. */
bool stream_pump(struct stream *stream, const struct pollfd events[2]);
bool stream_is_backed_up(const struct stream *stream);
/* Once the jail has ended: takes what is left in the pipe, and closes the text. */
void stream_finish(struct stream *stream);
void stream_deliver(struct stream *stream);
