#include "output/cut.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "base/utf8.h"
#include "output/vector.h"

/* Threat: a command places text so that the cut makes it the start of a line. */
#define MID_LINE "..."

enum {
    SHORT_MARKER_ROOM = 36,
    LONGEST_WAIT_FOR_LINE =
        1024, /* how many bytes the head or the tail may drop, so as to stop at a line's end */
};

/* Without a byte limit the tail's lines still have to be held somewhere. */
static int64_t byte_budget(const struct cutter *cutter)
{
    return cutter->max_bytes == NONE ? 8 * MIB : cutter->max_bytes;
}

static int64_t slack(int64_t budget)
{
    return MIN(budget / 4, LONGEST_WAIT_FOR_LINE);
}

/* The head may exceed this by the rest of one character. */
static int64_t head_budget(const struct cutter *cutter)
{
    return (byte_budget(cutter) - SHORT_MARKER_ROOM) / 2 - 3;
}

static bool head_is_full(const struct cutter *cutter, int64_t used)
{
    int64_t budget = head_budget(cutter);
    return cutter->head_newlines >= (cutter->max_lines - 1) / 2 ||
           (cutter->head_ends_line && used >= budget - slack(budget));
}

/*
 * Released text can't be taken back, so the head's end is found without looking ahead: at the first
 * line end near its budget, else at the last whole character.
 */
static size_t take_head(struct cutter *cutter, const char *text, size_t size)
{
    int64_t budget = head_budget(cutter);
    size_t taken = 0;
    while (taken < size) {
        int64_t used = cutter->head_bytes + (int64_t)taken;
        cutter->head_spent =
            head_is_full(cutter, used) ||
            (used >= budget && (used >= budget + 3 || !utf8_is_continuation(text[taken])));
        if (cutter->head_spent)
            break;
        size_t reach = MIN(size - taken, (size_t)MAX(budget - used, 1));
        const char *line_end = memchr(text + taken, '\n', reach);
        taken = line_end ? (size_t)(line_end + 1 - text) : taken + reach;
        cutter->head_ends_line = line_end != NULL;
        cutter->head_newlines += cutter->head_ends_line;
    }
    cutter->head_bytes += (int64_t)taken;
    return taken;
}

static void keep_tail(struct cutter *cutter, const char *text, size_t size)
{
    size_t room = (size_t)(byte_budget(cutter) - cutter->head_bytes);
    if (size >= room) {
        buffer_resize(&cutter->tail, 0);
        text += size - room;
        size = room;
    } else if (cutter->tail.size + size > 2 * room) {
        buffer_drop_front(&cutter->tail, cutter->tail.size + size - room);
    }
    buffer_append(&cutter->tail, text, size);
}

static bool is_unlimited(const struct cutter *cutter)
{
    return cutter->max_bytes == NONE && cutter->max_lines == NONE;
}

void cutter_feed(struct cutter *cutter, const char *text, size_t size, struct buffer *out)
{
    if (!size)
        return;
    cutter->bytes += (int64_t)size;
    cutter->newlines += (int64_t)count_newlines(text, size);
    cutter->ends_line = text[size - 1] == '\n';
    size_t head = is_unlimited(cutter) ? size
                  : cutter->head_spent ? 0
                                       : take_head(cutter, text, size);
    buffer_append(out, text, head);
    if (head < size)
        keep_tail(cutter, text + head, size - head);
}

bool cutter_head_has_room(const struct cutter *cutter, size_t size)
{
    return is_unlimited(cutter) || (!head_is_full(cutter, cutter->head_bytes) &&
                                    cutter->head_bytes + (int64_t)size < head_budget(cutter));
}

bool cutter_overflowed(const struct cutter *cutter)
{
    int64_t lines = cutter->newlines + (cutter->bytes && !cutter->ends_line);
    return !is_unlimited(cutter) &&
           (cutter->bytes > byte_budget(cutter) || lines > cutter->max_lines);
}

static const char *marker(const struct cutter *cutter, int64_t bytes, int64_t lines, int detail)
{
    const char *lead = cutter->head_bytes && !cutter->head_ends_line ? "\n" : "";
    if (detail == 0)
        return arena_format("%s[cut %" PRId64 " bytes]\n", lead, bytes);
    bool advise = detail == 2 && cutter->advice;
    return arena_format("%s[tsjail: cut %" PRId64 " bytes (%" PRId64 " lines)%s%s]\n", lead, bytes,
                        lines, advise ? "; " : "", advise ? cutter->advice : "");
}

/* Where the kept part of the tail starts, given what is left of both budgets. */
static size_t tail_start(const struct buffer *tail, size_t bytes, int64_t lines)
{
    size_t start = tail->size - MIN(tail->size, bytes);
    if (start && tail->data[start - 1] != '\n') {
        size_t reach = MIN((size_t)slack((int64_t)bytes), tail->size - start - 1);
        const char *line_end = memchr(tail->data + start, '\n', reach);
        start = line_end ? (size_t)(line_end + 1 - tail->data) : start;
        while (start < tail->size && utf8_is_continuation(tail->data[start]))
            start++;
    }
    if (lines <= 0)
        return tail->size;
    for (size_t at = tail->size - 1; at > start; at--)
        if (tail->data[at - 1] == '\n' && --lines == 0)
            return at;
    return start;
}

void cutter_finish(struct cutter *cutter, struct buffer *out)
{
    size_t start = 0;
    if (cutter_overflowed(cutter)) {
        size_t room = (size_t)(byte_budget(cutter) - cutter->head_bytes), widest;
        int detail = 3;
        do
            widest = strlen(marker(cutter, cutter->bytes, cutter->newlines, --detail)) +
                     strlen(MID_LINE);
        while (detail && widest > room * 2 / 3);
        int64_t head_lines =
            cutter->head_newlines + (cutter->head_bytes && !cutter->head_ends_line);
        start = tail_start(&cutter->tail, room - widest, cutter->max_lines - head_lines - 1);
        size_t kept = cutter->tail.size - start;
        int64_t kept_lines = (int64_t)count_newlines(cutter->tail.data + start, kept);
        buffer_add(out, marker(cutter, cutter->bytes - cutter->head_bytes - (int64_t)kept,
                               cutter->newlines - cutter->head_newlines - kept_lines, detail));
        if (kept && start && cutter->tail.data[start - 1] != '\n')
            buffer_add(out, MID_LINE);
    }
    if (start < cutter->tail.size)
        buffer_append(out, cutter->tail.data + start, cutter->tail.size - start);
    buffer_free(&cutter->tail);
}
