#include "base/escape.h"

#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/utf8.h"

static void add_escaped(struct buffer *out, const char *text, const char *also)
{
    for (size_t left = strlen(text); left;) {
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

char *escaped(const char *text)
{
    struct buffer out = {0};
    add_escaped(&out, text, "");
    return buffer_to_arena(&out);
}

char *shell_quoted(const char *word)
{
    if (*word && !word[strspn(word, LETTERS_AND_DIGITS "_-+=/.,:@%")])
        return arena_copy(word);
    if (!strchr(word, '\'') && equal(escaped(word), word))
        return arena_format("'%s'", word);
    struct buffer out = {0};
    buffer_add(&out, "$'");
    add_escaped(&out, word, "'\\");
    buffer_add(&out, "'");
    return buffer_to_arena(&out);
}

char *shell_line(const strings *argv)
{
    strings words = {0};
    FOR_EACH(word, argv)
        APPEND(&words, shell_quoted(*word));
    return join(&words, " ");
}
