#include "output/pipeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"

#define FENCE_OPEN "<<<untrusted-output %s>>>\n"
#define FENCE_CLOSE "%s<<<end-untrusted-output %s>>>\n"

enum { SMALLEST_BUDGET = 64 };

static int64_t less_fence(int64_t budget, const char *fence)
{
    if (!fence || budget == NONE)
        return budget;
    return MAX(budget - (int64_t)(sizeof FENCE_OPEN + sizeof FENCE_CLOSE + 2 * strlen(fence)),
               SMALLEST_BUDGET);
}

void pipeline_init(struct pipeline *pipeline, struct pipeline_options options)
{
    *pipeline = (struct pipeline){
        .options = options,
        .stored_cut = {less_fence(MIN(options.max_bytes, STORED_MOST_BYTES), options.fence),
                       options.max_lines},
        .shown_cut = {options.raw ? NONE : less_fence(options.max_bytes, options.fence),
                      options.raw ? NONE : options.max_lines},
        .one_cut = options.max_bytes <= STORED_MOST_BYTES && !options.raw &&
                   !options.keep_colours && !options.shown_rules,
    };
}

static void show(void *context, const char *text, size_t size)
{
    struct pipeline *pipeline = context;
    cutter_feed(&pipeline->shown_cut, text, size, &pipeline->shown);
}

static void store(void *context, const char *text, size_t size)
{
    struct pipeline *pipeline = context;
    size_t before = pipeline->shown.size;
    if (pipeline->shown_filter == pipeline->stored_filter)
        show(pipeline, text, size);
    if (!pipeline->one_cut)
        cutter_feed(&pipeline->stored_cut, text, size, &pipeline->stored);
    else if (pipeline->shown.size > before)
        buffer_append(&pipeline->stored, pipeline->shown.data + before,
                      pipeline->shown.size - before);
    sink_put(pipeline->options.uncut, text, size);
}

static void to_masker(void *masker, const char *text, size_t size)
{
    masker_feed(masker, text, size);
}

static struct text_filter *new_filter(struct rules *rules, bool colours, struct sink next)
{
    struct text_filter *chain = must_allocate(calloc(1, sizeof *chain));
    chain->cleaner.next = (struct sink){to_masker, &chain->masker};
    chain->cleaner.keep_colours = chain->masker.has_colours = colours;
    chain->masker.next = next;
    chain->masker.inspector.rules = rules;
    return chain;
}

static void start(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    pipeline->stored_filter = new_filter(options->rules, false, (struct sink){store, pipeline});
    if (options->raw)
        pipeline->shown_filter = NULL;
    else if (options->keep_colours || options->shown_rules)
        pipeline->shown_filter = new_filter(options->shown_rules ?: options->rules,
                                            options->keep_colours, (struct sink){show, pipeline});
    else
        pipeline->shown_filter = pipeline->stored_filter;
    if (options->fence) {
        buffer_format(&pipeline->shown, FENCE_OPEN, options->fence);
        buffer_format(&pipeline->stored, FENCE_OPEN, options->fence);
    }
}

void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size)
{
    if (!pipeline->stored_filter)
        start(pipeline);
    pipeline->bytes += (int64_t)size;
    pipeline->newlines += (int64_t)count_newlines(bytes, size);
    pipeline->ends_line = bytes[size - 1] == '\n';
    if (!pipeline->shown_filter)
        show(pipeline, bytes, size);
    else if (pipeline->shown_filter != pipeline->stored_filter)
        cleaner_feed(&pipeline->shown_filter->cleaner, bytes, size);
    cleaner_feed(&pipeline->stored_filter->cleaner, bytes, size);
}

static void finish_filter(struct text_filter *chain)
{
    cleaner_finish(&chain->cleaner);
    masker_finish(&chain->masker);
}

static void finish_text(struct cutter *cutter, const char *fence, struct buffer *text)
{
    cutter_finish(cutter, text);
    if (fence)
        buffer_format(text, FENCE_CLOSE, cutter->ends_line || !cutter->bytes ? "" : "\n", fence);
}

void pipeline_finish_text(struct pipeline *pipeline)
{
    if (pipeline->stored_filter)
        finish_filter(pipeline->stored_filter);
    if (pipeline->shown_filter && pipeline->shown_filter != pipeline->stored_filter)
        finish_filter(pipeline->shown_filter);
}

void pipeline_finish(struct pipeline *pipeline, const char *advice)
{
    size_t before = pipeline->shown.size;
    if (!pipeline->stored_filter)
        return;
    pipeline->shown_cut.advice = pipeline->stored_cut.advice = advice;
    finish_text(&pipeline->shown_cut, pipeline->options.fence, &pipeline->shown);
    if (pipeline->one_cut) {
        pipeline->stored_cut = pipeline->shown_cut;
        buffer_append(&pipeline->stored, buffer_text(&pipeline->shown) + before,
                      pipeline->shown.size - before);
    } else {
        finish_text(&pipeline->stored_cut, pipeline->options.fence, &pipeline->stored);
    }
}

void pipeline_free(struct pipeline *pipeline)
{
    if (pipeline->shown_filter != pipeline->stored_filter)
        free(pipeline->shown_filter);
    free(pipeline->stored_filter);
    buffer_free(&pipeline->shown);
    buffer_free(&pipeline->stored);
}

void pipeline_preview(const struct pipeline *pipeline, struct buffer *out)
{
    const struct text_filter *chain = pipeline->shown_filter;
    if (!chain || chain->cleaner.after_return || chain->cleaner.line.redrawn ||
        chain->masker.pending.size || chain->masker.inspector.block ||
        chain->masker.inspector.rules->withhold)
        return;
    const struct line *line = &chain->cleaner.line;
    if (memchr(line->bytes, '\033', line->before))
        return;
    struct rules *rules = chain->masker.inspector.rules;
    const void *mark = arena_mark();
    size_t safe = inspect_safe_prefix(rules, line->bytes, line->before);
    const char *whole = mask_text(rules, arena_copy_n(line->bytes, line->before), MASK_ALL);
    const char *text = mask_text(rules, arena_copy_n(line->bytes, safe), MASK_ALL);
    /* A secret with a space in it can straddle the safe point. */
    if (starts_with(whole, text) && cutter_head_has_room(&pipeline->shown_cut, strlen(text)))
        buffer_add(out, text);
    arena_release(mark);
}
