/* A unified diff of two texts, by Myers's greedy algorithm. */
#include <string.h>
#include <sys/param.h>

#include "changes/patch.h"

enum { CONTEXT = 3, MOST_EDITS = 2000 }; /* past that, the differing middle is replaced whole */

struct line {
    const char *start;
    size_t size;
    bool changed;
};

struct text {
    struct line *lines;
    long count;
};

static struct text lines_of(const struct buffer *bytes)
{
    size_t most = 2;
    for (size_t i = 0; i < bytes->size; i++)
        most += bytes->data[i] == '\n';
    struct text text = {arena_alloc(most * sizeof(struct line))};
    for (size_t at = 0; at < bytes->size;) {
        const char *start = bytes->data + at, *end = memchr(start, '\n', bytes->size - at);
        size_t size = end ? (size_t)(end - start) + 1 : bytes->size - at;
        text.lines[text.count++] = (struct line){start, size};
        at += size;
    }
    return text;
}

static bool same(const struct line *a, const struct line *b)
{
    return a->size == b->size && (!a->size || memcmp(a->start, b->start, a->size) == 0);
}

/* `previous[k]` is how far along the old text diagonal k got with one edit fewer. */
static bool comes_by_insertion(const long *previous, long edits, long k)
{
    return k == -edits || (k != edits && previous[k - 1] < previous[k + 1]);
}

static void mark_path(long *const *reach, long edits, long k, struct text a, struct text b)
{
    for (; edits > 0; edits--) {
        const long *previous = reach[edits - 1];
        bool inserted = comes_by_insertion(previous, edits, k);
        k += inserted ? 1 : -1;
        (inserted ? &b.lines[previous[k] - k] : &a.lines[previous[k]])->changed = true;
    }
}

static bool mark_fewest_edits(struct text a, struct text b)
{
    long *reach[MOST_EDITS];
    for (long edits = 0; edits < MOST_EDITS; edits++) {
        reach[edits] = (long *)arena_alloc((size_t)(2 * edits + 1) * sizeof(long)) + edits;
        for (long k = -edits; k <= edits; k += 2) {
            long x = 0;
            if (edits)
                x = comes_by_insertion(reach[edits - 1], edits, k) ? reach[edits - 1][k + 1]
                                                                   : reach[edits - 1][k - 1] + 1;
            while (x < a.count && x - k < b.count && same(&a.lines[x], &b.lines[x - k]))
                x++;
            reach[edits][k] = x;
            if (x == a.count && x - k == b.count) {
                mark_path(reach, edits, k, a, b);
                return true;
            }
        }
    }
    return false;
}

static void mark_changes(struct text a, struct text b)
{
    for (; a.count && b.count && same(a.lines, b.lines); a.count--, b.count--) {
        a.lines++;
        b.lines++;
    }
    for (; a.count && b.count && same(&a.lines[a.count - 1], &b.lines[b.count - 1]); b.count--)
        a.count--;
    if (a.count && b.count && mark_fewest_edits(a, b))
        return;
    for (long i = 0; i < a.count; i++)
        a.lines[i].changed = true;
    for (long i = 0; i < b.count; i++)
        b.lines[i].changed = true;
}

static void append_line(struct buffer *patch, const char *sign, const struct line *line)
{
    buffer_add(patch, sign);
    buffer_append(patch, line->start, line->size);
    if (line->start[line->size - 1] != '\n')
        buffer_add(patch, "\n\\ No newline at end of file\n");
}

/* The unchanged lines from here. Both texts end in a spare line that is never marked. */
static long common_run(struct text a, long x, struct text b, long y)
{
    long run = 0;
    while (x + run < a.count && !a.lines[x + run].changed && !b.lines[y + run].changed)
        run++;
    return run;
}

void append_hunks(struct buffer *patch, const struct buffer *before, const struct buffer *after)
{
    struct text a = lines_of(before), b = lines_of(after);
    mark_changes(a, b);
    for (long x = 0, y = 0;;) {
        long run = common_run(a, x, b, y);
        if (x + run == a.count && y + run == b.count)
            return;
        x += MAX(run - CONTEXT, 0);
        y += MAX(run - CONTEXT, 0);
        long first_x = x, first_y = y;
        AUTO_BUFFER body = {0};
        for (bool last = false; !last;) {
            run = common_run(a, x, b, y);
            last = run > 2L * CONTEXT || (x + run == a.count && y + run == b.count);
            for (long i = last ? MIN(run, CONTEXT) : run; i > 0; i--, y++)
                append_line(&body, " ", &a.lines[x++]);
            while (!last && a.lines[x].changed)
                append_line(&body, "-", &a.lines[x++]);
            while (!last && b.lines[y].changed)
                append_line(&body, "+", &b.lines[y++]);
        }
        buffer_format(patch, "@@ -%ld,%ld +%ld,%ld @@\n", first_x + (x > first_x), x - first_x,
                      first_y + (y > first_y), y - first_y);
        buffer_append(patch, body.data, body.size);
    }
}
