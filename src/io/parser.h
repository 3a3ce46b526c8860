/*
 * The output parser: the only process that reads a command's stdout and stderr. It cleans, masks,
 * cuts and checks them. It can't open a file, start a program or make a socket, so a command that
 * takes it over gains none of the caller's rights. These are all of its messages.
 */
#pragma once

#include "output/policy.h"
#include "output/summary.h"
#include "schema/schema.h"

/* To the parser, as a struct message whose `detail` is the stream. */
enum parser_order {
    ORDER_PAUSE,   /* value = whether to stop reading, because the caller is not keeping up */
    ORDER_CLOSE,   /* the caller's reader is gone */
    ORDER_ARCHIVE, /* answers REPLY_NEED_ARCHIVE, with a descriptor if there is one */
    ORDER_FINISH,  /* the command has ended; value = whether to look for clues */
};

/* From the parser, as a struct reply and the bytes that follow it. */
enum parser_reply {
    REPLY_TEXT,         /* index = an enum text_form; more of that text */
    REPLY_PROGRESS,     /* index = whether the rest will be cut; a struct stream_counts */
    REPLY_NEED_ARCHIVE, /* nothing follows */
    REPLY_FLAGGED,      /* index = an enum text_form; a struct flagged */
    REPLY_CLUE,         /* index = an enum symptom; one word */
    REPLY_DONE,         /* a struct parser_totals; the last message */
};

struct reply {
    uint32_t kind, stream, index;
};

enum { REPLY_MOST_BYTES = 64 << 10 };

struct parser_totals {
    struct stream_counts counts[2];
    int32_t archive_errno[2];
    uint32_t symptoms;
    struct error mismatch;
};

/* What it is told, by being forked. */
struct parser_setup {
    const struct spec *spec;
    struct output_policy *policy;
    const struct schema *schema; /* or NULL */
    const char *id;              /* of the job */
    int sources[2];              /* the command's pipes; each may be -1 */
    bool terminal[2];            /* the text goes to one */
    int64_t preview_after_us;    /* how long an unfinished line waits before it is shown */
};

_Noreturn void parser_main(const struct parser_setup *setup, int socket);
