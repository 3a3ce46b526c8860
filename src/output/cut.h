/* Keeps the head and the tail of a text, in memory that depends only on the budget. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct cutter {
    int64_t max_bytes, max_lines; /* marker included; either may be NONE */
    const char *advice;           /* for the marker: how to read what was cut; may be NULL */

    int64_t bytes, newlines;           /* fed so far */
    int64_t head_bytes, head_newlines; /* released so far */
    bool head_spent, head_ends_line, ends_line;
    struct buffer tail;
};

/* The head goes to `out` at once. How the text is split between calls makes no difference. */
void cutter_feed(struct cutter *cutter, const char *text, size_t size, struct buffer *out);
bool cutter_head_has_room(const struct cutter *cutter, size_t size);
/* Whether something will be cut, whatever follows. */
bool cutter_overflowed(const struct cutter *cutter);
/* Appends the marker, if there is one, and the tail. */
void cutter_finish(struct cutter *cutter, struct buffer *out);
