/*
 * A job's stdout and stderr, as the supervisor holds them. It never reads the command's pipes: at
 * the first byte it hands them to the parser (io/parser.h), and passes that one's text to the
 * caller.
 */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "io/display.h"
#include "io/parser.h"

enum { OUTPUT_FDS = 5 };

struct output {
    struct parser_setup setup;
    struct display displays[2];
    int own_fd; /* where tsjail's own lines will go */
    struct output_summary summary;

    pid_t parser; /* 0 until there is output */
    int socket;
    bool paused[2];
    bool
        active; /* the command wrote, or the caller is keeping it waiting; for the owner to reset */
    bool done;  /* the parser has sent its last message, or has failed */
    bool failed;
};

/* The owner then fills in `setup.sources`, which must not block. */
void output_init(struct output *output, const struct spec *spec, struct output_policy *policy,
                 const char *id);

void output_poll(const struct output *output, struct pollfd events[OUTPUT_FDS]);
int64_t output_due(const struct output *output); /* when to pump even without an event, or NONE */
/* These two fail if the parser does. What it had not yet sent is then lost. */
int output_pump(struct output *output, const struct pollfd events[OUTPUT_FDS], struct error *error);
/* Once the command has ended: completes the summary. */
int output_finish(struct output *output, bool find_clues, struct error *error);

/* Hands the caller what is left, however long that takes. */
void output_deliver(struct output *output);
/* Whether tsjail's own lines must begin with a newline. */
bool output_left_line_open(const struct output *output);
void output_free(struct output *output);
