/* One of the command's output streams, from its pipe to the caller and the archive. */
#pragma once

#include <poll.h>

#include "audit/archive.h"
#include "output/policy.h"
#include "run/display.h"

enum {
    RESULT_MOST_TEXT = 16 << 20,   /* of each stream in the result, under --max-output none */
    CHECKED_MOST_BYTES = 16 << 20, /* of stdout under --schema */
};

struct stream {
    const char *name;
    int source;     /* the command's pipe, or -1 */
    int sink;       /* the caller's descriptor, or -1 if the text goes into the result */
    int own_sink;   /* where tsjail's own lines will go */
    int sink_error; /* errno, once the caller can no longer be written to */
    bool enlarged, archived;
    int64_t last_read, rest_until; /* monotonic microseconds; the second may be NONE */
    int archive_mode;
    bool checked;          /* against a schema, so nothing is shown before the end */
    struct buffer written; /* for that check */
    struct pipeline pipeline;
    struct display display;
    struct archive archive;
};

/* `number` is 1 or 2. The stream must not move afterwards. */
void stream_init(struct stream *stream, int number, const struct spec *spec,
                 struct output_policy *policy, const char *run_id);
void stream_take(struct stream *stream, const char *bytes, size_t size);

/* Fills two entries: the source's and the sink's. */
void stream_poll(const struct stream *stream, struct pollfd events[2]);
int64_t stream_due(const struct stream *stream); /* when to pump even without an event, or NONE */
/* Returns whether the command was active: it wrote, or the reader is keeping it waiting. */
bool stream_pump(struct stream *stream, const struct pollfd events[2]);

/* Once the jail has ended: takes what is left in the pipe. */
void stream_drain(struct stream *stream);
/* Closes the text and the archive. Withheld text is archived, and not shown. */
void stream_finish(struct stream *stream, bool withhold);
void stream_take_rest(struct stream *stream, struct buffer *out); /* for someone else to deliver */
void stream_deliver(struct stream *stream);
void stream_free(struct stream *stream);
