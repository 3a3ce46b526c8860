#include "base/escape.h"

#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/utf8.h"

static void add_escaped(struct buffer *out, const char *text, size_t left, const char *also)
{
    while (left) {
        uint32_t code = 0;
        int size = utf8_decode(text, left, &code);
        if (size <= 0 || code == 0x7f || (code < ' ' && code != '\n' && code != '\t'))
            buffer_format(out, "\\x%02x", (unsigned char)*text);
        else if (code == '\n' || code == '\t')
            buffer_add(out, code == '\n' ? "\\n" : "\\t");
        else if (unicode_is_invisible(code))
            buffer_format(out, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
        else if (strchr(also, *text))
            buffer_format(out, "\\%c", *text);
        else
            buffer_append(out, text, (size_t)size);
        text += MAX(size, 1);
        left -= (size_t)MAX(size, 1);
    }
}

void append_escaped_lines(struct buffer *out, const char *bytes, size_t size)
{
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && bytes[end] != '\n' && bytes[end] != '\t')
            end++;
        add_escaped(out, bytes + start, end - start, "");
        buffer_append(out, bytes + end, end < size);
    }
}

char *escaped_exactly(const char *text)
{
    struct buffer out = {0};
    add_escaped(&out, text, strlen(text), "");
    return buffer_to_arena(&out);
}

char *shell_quoted_exactly(const char *word)
{
    if (*word && !word[strspn(word, LETTERS_AND_DIGITS "_-+=/.,:@%")])
        return arena_copy(word);
    if (!strchr(word, '\'') && equal(escaped_exactly(word), word))
        return arena_format("'%s'", word);
    struct buffer out = {0};
    buffer_add(&out, "$'");
    add_escaped(&out, word, strlen(word), "'\\");
    buffer_add(&out, "'");
    return buffer_to_arena(&out);
}

static char *join_quoted(const strings *argv, char *(*quote)(const char *))
{
    strings words = {0};
    FOR_EACH(word, argv)
        APPEND(&words, quote(*word));
    return join(&words, " ");
}

char *shell_line_exactly(const strings *argv)
{
    return join_quoted(argv, shell_quoted_exactly);
}

char *escaped(const char *text)
{
    return escaped_exactly(masked(text));
}

char *shell_quoted(const char *word)
{
    return shell_quoted_exactly(masked(word));
}

char *shell_line(const strings *argv)
{
    return join_quoted(argv, shell_quoted);
}
