#include "output/pipeline.h"

#include <sys/param.h>

#include "base/units.h"
#include "output/vector.h"

void pipeline_init(struct pipeline *pipeline, struct pipeline_options options)
{
    *pipeline = (struct pipeline){
        .options = options,
        .shown_cut = {options.raw ? NONE : options.max_bytes,
                      options.raw ? NONE : options.max_lines},
        .stored_cut = {MIN(options.max_bytes, STORED_MOST_BYTES), options.max_lines},
    };
}

void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size)
{
    pipeline->bytes += (int64_t)size;
    pipeline->newlines += (int64_t)count_newlines(bytes, size);
    pipeline->ends_line = bytes[size - 1] == '\n';
    cutter_feed(&pipeline->shown_cut, bytes, size, &pipeline->shown);
    cutter_feed(&pipeline->stored_cut, bytes, size, &pipeline->stored);
}

void pipeline_finish(struct pipeline *pipeline)
{
    cutter_finish(&pipeline->shown_cut, &pipeline->shown);
    cutter_finish(&pipeline->stored_cut, &pipeline->stored);
}

void pipeline_free(struct pipeline *pipeline)
{
    buffer_free(&pipeline->shown);
    buffer_free(&pipeline->stored);
}
