/* Bytes to the UTF-8 text that a terminal would be left showing, with nothing hidden in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "output/sink.h"

/* Past this, the start of a line is handed on and can no longer be redrawn. */
enum { LINE_MOST_BYTES = 16 << 10, SEQUENCE_MOST_BYTES = 64 };

/* The line being drawn: `before` bytes, a gap where the cursor is, and the last `after` bytes. */
struct line {
    char bytes[LINE_MOST_BYTES];
    size_t before, after;
    bool redrawn;
};

enum escape_state { IN_TEXT, IN_ESCAPE, IN_INTERMEDIATE, IN_CSI, IN_STRING };

struct cleaner {
    struct sink next; /* gets whole lines, or parts of very long ones */
    bool keep_colours;
    int64_t removed; /* control bytes, invalid bytes and invisible characters */

    enum escape_state state;
    char held[SEQUENCE_MOST_BYTES]; /* a CSI sequence, or the start of a character */
    size_t held_size;
    bool after_return;
    uint32_t previous; /* the last character kept, or 0 after ASCII that nothing may join */
    int tags_allowed;
    bool right_to_left;
    struct buffer finished;
    struct line line;
};

void cleaner_feed(struct cleaner *cleaner, const char *bytes, size_t size);
void cleaner_finish(struct cleaner *cleaner);
