/* One stream's bytes to the text that the caller is shown and the text that the audit row keeps. */
#pragma once

#include "output/cut.h"

enum { STORED_MOST_BYTES = 64 << 10 };

struct pipeline_options {
    int64_t max_bytes, max_lines;
    bool raw;
};

struct pipeline {
    struct pipeline_options options;
    int64_t bytes, newlines; /* as the command wrote them */
    bool ends_line;
    struct cutter shown_cut, stored_cut;
    struct buffer shown; /* released text, which the caller may take away */
    struct buffer stored;
};

void pipeline_init(struct pipeline *pipeline, struct pipeline_options options);
void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size);
void pipeline_finish(struct pipeline *pipeline);
void pipeline_free(struct pipeline *pipeline);
