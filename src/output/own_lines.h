/*
 * Keeps a command from passing its lines off as tsjail's: one that starts with "tsjail:" is shown
 * as "tsjail (command):". It works on the bytes in the order that they reach the reader, since a
 * command can spread a line over both of its streams.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define COMMANDS_MARK " (command)"

/* What the reader's current line has begun with. Zeroed, it is at the start of a line. */
struct line_start {
    size_t matched;
    bool differs, in_escape;
};

/* Marks the lines of a text that will follow `start`. A second pass changes nothing. */
void mark_forged_lines(struct line_start start, struct buffer *text);
void line_start_advance(struct line_start *start, const char *text, size_t size);
