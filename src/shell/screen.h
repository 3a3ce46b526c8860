/*
 * What `shell read` prints: a lasting shell's terminal, and what background processes write after
 * their command has ended. The keeper copies those bytes, unread, into one pipe to an output
 * parser.
 */
#pragma once

#include "io/output.h"

enum { SCREEN_TERMINAL, SCREEN_LEFTOVERS, SCREEN_SOURCES };
enum { SCREEN_FDS = OUTPUT_FDS + 1 + SCREEN_SOURCES };

struct screen {
    struct output output;
    int pipe;
    struct buffer pending; /* read from a source, and not yet taken by the pipe */
    bool terminal_ended;
};

int screen_open(struct screen *screen, struct output_policy *masks); /* returns -1 and errno */
/* The second source is an epoll set of pipes, each of which is closed here when it ends. */
void screen_poll(const struct screen *screen, const int sources[SCREEN_SOURCES],
                 struct pollfd events[SCREEN_FDS]);
int screen_pump(struct screen *screen, const struct pollfd events[SCREEN_FDS], struct error *error);
/* Takes the text that has come since the last call, cut to the spec's limits. */
void screen_read(struct screen *screen, const struct spec *spec, struct buffer *out);
void screen_close(struct screen *screen);
