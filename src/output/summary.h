/* What is known of a command's output once it has been filtered. No unfiltered byte is in it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "output/clues.h"

/* The caller's copy and the audit row's differ under options such as --no-redact and --raw. */
enum text_form { FORM_SHOWN, FORM_STORED, FORMS };

/* Plain numbers, since they come from another process. */
struct stream_counts {
    int64_t bytes, lines; /* as the command wrote them */
    int64_t removed;      /* binary and invisible characters */
    int64_t redactions[FORMS];
    int32_t truncated[FORMS], cut_by_lines;
};

/* Lines that a prompt-injection rule flagged. */
struct flagged {
    char rule[120];
    int64_t count;
};

struct stream_summary {
    struct stream_counts counts;
    struct buffer text[FORMS]; /* of the shown one, only what has yet to reach the caller */
    LIST(struct flagged) flagged[FORMS];
    bool archived;
    struct error archive_error;
};

struct output_summary {
    struct stream_summary streams[2];
    struct error mismatch; /* of stdout with --schema */
    struct clues clues;    /* only if the command failed */
};

static inline const char *stream_name(size_t index)
{
    return index ? "stderr" : "stdout";
}
