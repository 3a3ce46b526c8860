#include "run/step_text.h"

#include <string.h>

#include "base/encode.h"
#include "base/escape.h"
#include "base/mask.h"
#include "base/text.h"

/* With LF for CR LF, and control characters spelt out. */
static char *as_plain_text(const struct buffer *bytes)
{
    struct buffer text = {0};
    const char *at = buffer_text(bytes), *end = at + bytes->size;
    for (const char *stop; at < end; at = stop + 1) {
        stop = memmem(at, (size_t)(end - at), "\r\n", 2) ?: end;
        append_escaped_lines(&text, at, (size_t)(stop - at));
    }
    return buffer_to_arena(&text);
}

/* Each is written afresh, with a delimiter that the command can't know. */
static int add_output(struct buffer *out, char *line, char **rest, struct error *error)
{
    AUTO_BUFFER value = {0};
    size_t size = strspn(line, LETTERS_AND_DIGITS "_-");
    const char *end = starts_with(line + size, "<<") ? line + size + 2 : NULL,
               *delimiter = random_hex(16);
    if (!size || (end ? !*end : line[size] != '='))
        return fail(error, "a line is not NAME=VALUE or NAME<<DELIMITER");
    for (const char *more; end && !equal(more = strsep(rest, "\n"), end);) {
        if (!more)
            return fail(error, "the value of %.*s has no end", (int)size, line);
        buffer_format(&value, "%s\n", more);
    }
    if (!end)
        buffer_format(&value, "%s\n", line + size + 1);
    buffer_format(out, "%s<<%s\n%s%s\n", masked(arena_copy_n(line, size)), delimiter,
                  masked(buffer_text(&value)), delimiter);
    return 0;
}

int check_step_outputs(const struct buffer *written, struct buffer *out, struct error *error)
{
    char *text = as_plain_text(written);
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line && add_output(out, line, &text, error) < 0)
            return -1;
    return 0;
}

/* Threat: GitHub fetches an image for the reader, and so carries data out of a job with no network.
 */
int check_step_summary(const struct buffer *written, struct buffer *out, struct error *unused)
{
    const char *text = as_plain_text(written);
    (void)unused;
    for (const char *at = masked(text); *at; at++) {
        bool starts_image =
            *at == '<' && (!strncasecmp(at + 1, "im", 2) || !strncasecmp(at + 1, "source", 6) ||
                           !strncasecmp(at + 1, "video", 5));
        if (starts_image || starts_with(at, "!["))
            buffer_format(out, "&#%d;", *at);
        else
            buffer_append(out, at, 1);
    }
    buffer_add(out, ends_with(text, "\n") ? "" : "\n");
    return 0;
}
