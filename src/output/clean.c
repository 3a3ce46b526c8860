#include "output/clean.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/utf8.h"
#include "output/vector.h"

enum { ESC = 0x1b, CANCEL = 0x18, WORTH_PASSING_UNCOPIED = 1024 };

static char *after_cursor(struct line *line)
{
    return line->bytes + LINE_MOST_BYTES - line->after;
}

static void finish_line(struct cleaner *cleaner, const char *ending, size_t size)
{
    struct line *line = &cleaner->line;
    buffer_append(&cleaner->finished, line->bytes, line->before);
    buffer_append(&cleaner->finished, after_cursor(line), line->after);
    buffer_append(&cleaner->finished, ending, size);
    line->before = line->after = 0;
    line->redrawn = false;
}

static void move_back(struct line *line, size_t size)
{
    line->before -= size;
    line->after += size;
    memmove(after_cursor(line), line->bytes + line->before, size);
    line->redrawn |= size > 0;
}

/* The size of the kept colour just before the cursor, or 0. */
static size_t colour_before(const struct line *line)
{
    size_t reach = MIN(line->before, SEQUENCE_MOST_BYTES);
    const char *cursor = line->bytes + line->before, *start = memrchr(cursor - reach, ESC, reach);
    return start && memchr(start, 'm', (size_t)(cursor - start)) == cursor - 1
               ? (size_t)(cursor - start)
               : 0;
}

static void backspace(struct line *line)
{
    while (colour_before(line))
        move_back(line, colour_before(line));
    size_t size = MIN(line->before, 1);
    while (size < line->before && utf8_is_continuation(line->bytes[line->before - size]))
        size++;
    move_back(line, size);
}

static void erase_one(struct line *line)
{
    /* A kept colour takes no column. */
    while (line->after && *after_cursor(line) == ESC)
        while (line->after && line->bytes[LINE_MOST_BYTES - line->after--] != 'm')
            continue;
    line->after -= line->after > 0;
    while (line->after && utf8_is_continuation(*after_cursor(line)))
        line->after--;
}

static void insert(struct cleaner *cleaner, const char *bytes, size_t size)
{
    struct line *line = &cleaner->line;
    if (line->before + size + line->after > LINE_MOST_BYTES)
        finish_line(cleaner, "", 0);
    memcpy(line->bytes + line->before, bytes, size);
    line->before += size;
}

/* A carriage return takes effect only once it is clear that it does not start a CRLF. */
static void settle_return(struct cleaner *cleaner)
{
    if (cleaner->after_return)
        move_back(&cleaner->line, cleaner->line.before);
    cleaner->after_return = false;
}

static void draw(struct cleaner *cleaner, const char *character, size_t size)
{
    settle_return(cleaner);
    erase_one(&cleaner->line);
    insert(cleaner, character, size);
}

static void draw_ascii(struct cleaner *cleaner, const char *text, size_t size)
{
    struct line *line = &cleaner->line;
    if (!size)
        return;
    settle_return(cleaner);
    cleaner->previous = (uint8_t)text[size - 1];
    cleaner->tags_allowed = 0;
    for (size_t step; size; text += step, size -= step) {
        step = line->after ? 1 : MAX(MIN(size, LINE_MOST_BYTES - line->before), 1);
        erase_one(line);
        insert(cleaner, text, step);
    }
}

static void newline(struct cleaner *cleaner)
{
    bool crlf = cleaner->after_return && !cleaner->line.redrawn;
    finish_line(cleaner, crlf ? "\r\n" : "\n", crlf ? 2 : 1);
    cleaner->after_return = cleaner->right_to_left = false;
    cleaner->previous = 0;
    cleaner->tags_allowed = 0;
}

static void flush(struct cleaner *cleaner)
{
    sink_put(cleaner->next, cleaner->finished.data, cleaner->finished.size);
    buffer_resize(&cleaner->finished, 0);
}

/* Whole lines of plain text need no cleaning, and are handed on without a copy. */
static void take_plain(struct cleaner *cleaner, const char *text, size_t size)
{
    const char *first = memchr(text, '\n', size), *end = text + size;
    if (first) {
        draw_ascii(cleaner, text, (size_t)(first - text));
        newline(cleaner);
        text = (const char *)memrchr(first, '\n', (size_t)(end - first)) + 1;
        size_t whole = (size_t)(text - first - 1);
        if (whole < WORTH_PASSING_UNCOPIED) {
            buffer_append(&cleaner->finished, first + 1, whole);
        } else {
            flush(cleaner);
            sink_put(cleaner->next, first + 1, whole);
        }
    }
    draw_ascii(cleaner, text, (size_t)(end - text));
}

static bool is_right_to_left(uint32_t code)
{
    return (code >= 0x590 && code <= 0x8ff) ||
           (code >= 0xfb1d && code <= 0xfefc && (code & 0xffc0) != 0xfe00);
}

/* Emoji and several scripts need some invisible characters, one at a time, after a visible one. */
static bool belongs_here(struct cleaner *cleaner, uint32_t code)
{
    enum { ZWNJ = 0x200c, ZWJ, LRM, RLM, ALM = 0x61c, EMOJI_STYLE = 0xfe0f, TAGS = 0xe0000 };
    uint32_t previous = cleaner->previous;
    bool follows_visible = previous && !unicode_is_invisible(previous);
    if (code == ZWJ || code == ZWNJ)
        return previous >= 0x300 && (follows_visible || previous == EMOJI_STYLE);
    if (code == LRM || code == RLM || code == ALM)
        return follows_visible && cleaner->right_to_left;
    if (code == EMOJI_STYLE || code == EMOJI_STYLE - 1)
        return follows_visible && (previous >= 0x80 || strchr("0123456789#*", (int)previous));
    if (code >= TAGS + 'a' && code <= TAGS + 0x7f)
        return cleaner->tags_allowed && cleaner->tags_allowed--;
    return false;
}

static void take_character(struct cleaner *cleaner, uint32_t code, const char *bytes, size_t size)
{
    enum { BLACK_FLAG = 0x1f3f4, TAGS_IN_A_FLAG = 6 };
    if (!unicode_is_invisible(code)) {
        cleaner->tags_allowed = code == BLACK_FLAG ? TAGS_IN_A_FLAG : 0;
        cleaner->right_to_left |= is_right_to_left(code);
    } else if (!belongs_here(cleaner, code)) {
        cleaner->removed++;
        return;
    }
    cleaner->previous = code;
    draw(cleaner, bytes, size);
}

static void take_invalid(struct cleaner *cleaner)
{
    cleaner->removed++;
    cleaner->held_size = 0;
    take_character(cleaner, 0xfffd, UTF8_REPLACEMENT, 3);
}

/* Each take_ function below returns whether it used the byte up. */
static bool take_utf8(struct cleaner *cleaner, char byte)
{
    uint32_t code;
    cleaner->held[cleaner->held_size++] = byte;
    size_t held = cleaner->held_size;
    int size = utf8_decode(cleaner->held, held, &code);
    if (size == UTF8_INVALID) {
        take_invalid(cleaner);
        return held == 1;
    }
    if (size != UTF8_INCOMPLETE) {
        cleaner->held_size = 0;
        take_character(cleaner, code, cleaner->held, held);
    }
    return true;
}

static bool take_text(struct cleaner *cleaner, char byte)
{
    if (cleaner->held_size || (uint8_t)byte >= 0x80)
        return take_utf8(cleaner, byte);
    if (byte == ESC) {
        cleaner->state = IN_ESCAPE;
    } else if (byte == '\r') {
        cleaner->after_return = true;
    } else if (byte == '\b') {
        settle_return(cleaner);
        backspace(&cleaner->line);
    } else if (byte == '\f') { /* a page break, as source files have them */
        draw_ascii(cleaner, &byte, 1);
    } else {
        cleaner->removed++;
    }
    return true;
}

static void erase_in_line(struct line *line, long part)
{
    line->redrawn |= line->after || (part && line->before);
    if (part != 1)
        line->after = 0;
    if (part != 0)
        line->before = 0;
}

static void perform(struct cleaner *cleaner, char command)
{
    char *sequence = cleaner->held;
    size_t size = cleaner->held_size;
    sequence[size] = '\0';
    if (command == 'm') {
        if (cleaner->keep_colours && strspn(sequence + 2, "0123456789;:") == size - 2) {
            sequence[size] = 'm';
            settle_return(cleaner);
            insert(cleaner, sequence, size + 1);
        }
        return;
    }
    if (!strchr("KGD", command))
        return;
    long count = strtol(sequence + 2, NULL, 10);
    cleaner->after_return |= command == 'G' && count <= 1;
    settle_return(cleaner);
    if (command == 'K')
        erase_in_line(&cleaner->line, count);
    for (count = MAX(count, 1); command == 'D' && count && cleaner->line.before; count--)
        backspace(&cleaner->line);
}

static bool take_csi(struct cleaner *cleaner, char byte)
{
    if (byte >= ' ' && byte < '@') {
        if (cleaner->held_size < SEQUENCE_MOST_BYTES - 1)
            cleaner->held[cleaner->held_size++] = byte;
        return true;
    }
    bool is_final = byte >= '@' && byte <= '~';
    if (is_final)
        perform(cleaner, byte);
    cleaner->held_size = 0;
    cleaner->state = IN_TEXT;
    return is_final;
}

static bool take_escape(struct cleaner *cleaner, char byte)
{
    bool first = cleaner->state == IN_ESCAPE, printable = byte >= ' ' && byte <= '~';
    cleaner->state = printable && byte < '0' ? IN_INTERMEDIATE : IN_TEXT;
    if (first && byte == '[') {
        cleaner->state = IN_CSI;
        cleaner->held[0] = ESC;
        cleaner->held[1] = '[';
        cleaner->held_size = 2;
    } else if (first && printable && strchr("]PX^_", byte)) {
        cleaner->state = IN_STRING;
    }
    cleaner->removed += !printable;
    return printable;
}

/* A newline ends it too, or one stray ESC ] would swallow all the output after it. */
static bool take_string(struct cleaner *cleaner, char byte)
{
    if (byte == ESC)
        cleaner->state = IN_ESCAPE;
    else if (byte == '\a' || byte == CANCEL || byte == '\n')
        cleaner->state = IN_TEXT;
    cleaner->removed += byte == '\n';
    return byte != '\n';
}

static size_t take_some(struct cleaner *cleaner, const char *bytes, size_t size)
{
    switch (cleaner->state) {
    case IN_TEXT:
        break;
    case IN_CSI:
        return take_csi(cleaner, *bytes);
    case IN_STRING:
        return take_string(cleaner, *bytes);
    default:
        return take_escape(cleaner, *bytes);
    }
    size_t plain = cleaner->held_size || (uint8_t)*bytes >= 0x80 || *bytes == ESC
                       ? 0
                       : plain_prefix(bytes, size);
    if (!plain)
        return take_text(cleaner, *bytes);
    take_plain(cleaner, bytes, plain);
    return plain;
}

void cleaner_feed(struct cleaner *cleaner, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;)
        at += take_some(cleaner, bytes + at, size - at);
    flush(cleaner);
}

void cleaner_finish(struct cleaner *cleaner)
{
    if (cleaner->state == IN_TEXT && cleaner->held_size)
        take_invalid(cleaner);
    cleaner->removed += cleaner->state != IN_TEXT;
    finish_line(cleaner, "", 0);
    flush(cleaner);
    buffer_free(&cleaner->finished);
}
