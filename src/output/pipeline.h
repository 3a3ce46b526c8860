/*
 * One stream's way from bytes to safe text: clean, mask and scan, cut. It does no I/O, and its
 * result does not depend on how the bytes were split between calls.
 */
#pragma once

#include "output/clean.h"
#include "output/cut.h"
#include "output/masker.h"

enum { STORED_MOST_BYTES = 64 << 10 };

struct pipeline_options {
    int64_t max_bytes, max_lines;
    struct rules *rules;       /* for the audit row, and for the caller unless ... */
    struct rules *shown_rules; /* ... these are given */
    bool raw, keep_colours;
    const char *fence; /* a label that the command cannot guess, or NULL */
    struct sink uncut; /* gets the audit row's text before it is cut */
};

struct text_filter {
    struct line_masker masker;
    struct cleaner cleaner;
};

struct pipeline {
    struct pipeline_options options;
    int64_t bytes, newlines; /* as the command wrote them */
    bool ends_line;

    struct text_filter *stored_filter,
        *shown_filter; /* made with the first byte; often one and the same */
    struct cutter stored_cut, shown_cut;
    bool one_cut;
    struct buffer stored;
    struct buffer shown; /* released text, which the caller may take away */
};

/* The pipeline must not move afterwards. */
void pipeline_init(struct pipeline *pipeline, struct pipeline_options options);
void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size);
/* The end comes in two steps: only after the first is it known whether anything is cut. */
void pipeline_finish_text(struct pipeline *pipeline);
void pipeline_finish(struct pipeline *pipeline, const char *advice);
void pipeline_free(struct pipeline *pipeline);

/* The start of the unfinished line, as far as it is safe to show ahead of its end. */
void pipeline_preview(const struct pipeline *pipeline, struct buffer *out);
