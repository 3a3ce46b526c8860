#include "output/own_lines.h"

#include <ctype.h>
#include <string.h>

#define OWN_PREFIX "tsjail:"

/* Returns whether the byte completes the prefix. Blanks and colours before it do not count. */
static bool take_byte(struct line_start *start, unsigned char byte)
{
    if (byte == '\n' || byte == '\r' || byte == '\f') {
        *start = (struct line_start){0};
    } else if (byte == '\033' || start->in_escape) {
        start->in_escape = !isalpha(byte);
    } else if (!start->differs && (start->matched || isgraph(byte))) {
        bool matches = tolower(byte) == OWN_PREFIX[start->matched];
        start->matched += matches;
        start->differs = !matches || !OWN_PREFIX[start->matched];
        return matches && start->differs;
    }
    return false;
}

void mark_forged_lines(struct line_start start, struct buffer *text)
{
    struct buffer marked = {0};
    size_t copied = 0;
    for (size_t at = 0; at < text->size; at++) {
        if (start.differs && (at += strcspn(text->data + at, "\n\r\f")) == text->size)
            break;
        if (!take_byte(&start, (unsigned char)text->data[at]))
            continue;
        buffer_append(&marked, text->data + copied, at - copied);
        buffer_add(&marked, COMMANDS_MARK);
        copied = at;
    }
    if (!marked.size)
        return;
    buffer_append(&marked, text->data + copied, text->size - copied);
    buffer_free(text);
    *text = marked;
}

void line_start_advance(struct line_start *start, const char *text, size_t size)
{
    const char *end = text + size, *last_line = size ? memrchr(text, '\n', size) : NULL;
    for (text = last_line ?: text; text < end; text++)
        take_byte(start, (unsigned char)*text);
}
