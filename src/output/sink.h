/* The link between two stages of the output pipeline. */
#pragma once

#include <stddef.h>

/* Where one stage of the pipeline hands its text on. */
struct sink {
    void (*take)(void *context, const char *text, size_t size);
    void *context;
};

static inline void sink_put(struct sink sink, const char *text, size_t size)
{
    if (size && sink.take)
        sink.take(sink.context, text, size);
}
