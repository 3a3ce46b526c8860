/*
 * The caller's input, copied into a pipe. The descriptor itself is never handed over: through
 * /proc/self/fd the command could reopen a file, or the caller's pipe, for writing.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

struct input {
    int pipe;        /* our end, or -1 */
    int command_end; /* or -1 for no input; kept open, to see how much was left unread */
    mode_t type;
    /*
     * The first bytes of a pipe or socket are only lent, and taken from it once the command has
     * read them. So a command that reads nothing uses up nothing, as in `while read x; do tsjail
     * ...`.
     */
    bool lending, to_terminal;
    size_t lent;
    int64_t end_due; /* when to tell a terminal again that input has ended, or NONE */
    struct buffer pending;
};

int input_open(struct input *input); /* returns -1 and errno */
void input_poll(const struct input *input, struct pollfd events[2]);
void input_pump(struct input *input, const struct pollfd events[2]);
/* Leaves the caller's input just past what the command read, where that can be done. */
void input_finish(struct input *input);
