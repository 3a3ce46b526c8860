/* Reading a run's output back: from its archive, or else from its row. */
#pragma once

#include "audit/store.h"
#include "base/buffer.h"
#include "base/regex.h"

/* Starts as zero. The caller frees `text`, which may hold any bytes. */
struct kept_output {
    struct buffer text;
    const char *caveat; /* why this is not all that the command wrote, or NULL */
};

/* `id` is as for store_find_run; `stream` is "stdout" or "stderr". */
int output_load(struct kept_output *output, struct store *store, const char *id, const char *stream,
                struct error *error);
/* Needs a full ID, and no store. Returns 1, or 0 if there is no such archive. */
int output_load_archive(struct kept_output *output, const char *id, const char *stream,
                        struct error *error);

struct selection {
    int64_t first_line, last_line; /* from 1, inclusive */
    struct regex *pattern;         /* or NULL */
    int64_t most_bytes;
};

/* `lines` is A:B, A:, :B or A. It and `pattern` may be NULL. Leaves most_bytes at NONE. */
int selection_parse(struct selection *selection, const char *lines, const char *pattern,
                    struct error *error);

/* A line comes with its newline, if it has one. */
typedef void line_visitor(int64_t number, const char *bytes, size_t size, void *context);

/*
 * Returns 0, or the number of the line at which most_bytes ran out. That line is left out, unless
 * it is the first selected: then as much of it is given as fits.
 */
int output_select(const struct kept_output *output, const struct selection *wanted,
                  line_visitor *visit, void *context, struct error *error);
