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
    if (pipeline->shown_lane == pipeline->stored_lane)
        show(pipeline, text, size);
    if (!pipeline->one_cut)
        cutter_feed(&pipeline->stored_cut, text, size, &pipeline->stored);
    else if (pipeline->shown.size > before)
        buffer_append(&pipeline->stored, pipeline->shown.data + before,
                      pipeline->shown.size - before);
    sink_put(pipeline->options.uncut, text, size);
}

static void to_guard(void *guard, const char *text, size_t size)
{
    guard_feed(guard, text, size);
}

static struct lane *new_lane(struct rules *rules, bool colours, struct sink next)
{
    struct lane *lane = must_allocate(calloc(1, sizeof *lane));
    lane->cleaner.next = (struct sink){to_guard, &lane->guard};
    lane->cleaner.keep_colours = lane->guard.has_colours = colours;
    lane->guard.next = next;
    lane->guard.inspector.rules = rules;
    return lane;
}

static void start(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    pipeline->stored_lane = new_lane(options->rules, false, (struct sink){store, pipeline});
    if (options->raw)
        pipeline->shown_lane = NULL;
    else if (options->keep_colours || options->shown_rules)
        pipeline->shown_lane = new_lane(options->shown_rules ?: options->rules,
                                        options->keep_colours, (struct sink){show, pipeline});
    else
        pipeline->shown_lane = pipeline->stored_lane;
    if (options->fence) {
        buffer_format(&pipeline->shown, FENCE_OPEN, options->fence);
        buffer_format(&pipeline->stored, FENCE_OPEN, options->fence);
    }
}

void pipeline_feed(struct pipeline *pipeline, const char *bytes, size_t size)
{
    if (!pipeline->stored_lane)
        start(pipeline);
    pipeline->bytes += (int64_t)size;
    pipeline->newlines += (int64_t)count_newlines(bytes, size);
    pipeline->ends_line = bytes[size - 1] == '\n';
    if (!pipeline->shown_lane)
        show(pipeline, bytes, size);
    else if (pipeline->shown_lane != pipeline->stored_lane)
        cleaner_feed(&pipeline->shown_lane->cleaner, bytes, size);
    cleaner_feed(&pipeline->stored_lane->cleaner, bytes, size);
}

static void finish_lane(struct lane *lane)
{
    cleaner_finish(&lane->cleaner);
    guard_finish(&lane->guard);
}

static void finish_text(struct cutter *cutter, const char *fence, struct buffer *text)
{
    cutter_finish(cutter, text);
    if (fence)
        buffer_format(text, FENCE_CLOSE, cutter->ends_line || !cutter->bytes ? "" : "\n", fence);
}

void pipeline_finish_text(struct pipeline *pipeline)
{
    if (pipeline->stored_lane)
        finish_lane(pipeline->stored_lane);
    if (pipeline->shown_lane && pipeline->shown_lane != pipeline->stored_lane)
        finish_lane(pipeline->shown_lane);
}

void pipeline_finish(struct pipeline *pipeline, const char *advice)
{
    size_t before = pipeline->shown.size;
    if (!pipeline->stored_lane)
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
    if (pipeline->shown_lane != pipeline->stored_lane)
        free(pipeline->shown_lane);
    free(pipeline->stored_lane);
    buffer_free(&pipeline->shown);
    buffer_free(&pipeline->stored);
}

void pipeline_preview(const struct pipeline *pipeline, struct buffer *out)
{
    const struct lane *lane = pipeline->shown_lane;
    if (!lane || lane->cleaner.after_return || lane->cleaner.line.redrawn ||
        lane->guard.pending.size || lane->guard.inspector.block ||
        lane->guard.inspector.rules->withhold)
        return;
    const struct line *line = &lane->cleaner.line;
    if (memchr(line->bytes, '\033', line->before))
        return;
    struct rules *rules = lane->guard.inspector.rules;
    const void *mark = arena_mark();
    size_t safe = inspect_safe_prefix(rules, line->bytes, line->before);
    const char *whole = mask_text(rules, arena_copy_n(line->bytes, line->before), MASK_ALL);
    const char *text = mask_text(rules, arena_copy_n(line->bytes, safe), MASK_ALL);
    /* A secret with a space in it can straddle the safe point. */
    if (starts_with(whole, text) && cutter_head_has_room(&pipeline->shown_cut, strlen(text)))
        buffer_add(out, text);
    arena_release(mark);
}
