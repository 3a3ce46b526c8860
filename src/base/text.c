#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/utf8.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && strcmp(text + size - tail, suffix) == 0;
}

char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        text[--size] = '\0';
    return text;
}

bool strings_contain(const strings *list, const char *text)
{
    FOR_EACH(item, list)
        if (equal(*item, text))
            return true;
    return false;
}

void strings_add_once(strings *list, const char *text)
{
    if (!strings_contain(list, text))
        APPEND(list, text);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

strings split(const char *text, const char *separators)
{
    strings parts = {0};
    char *rest = NULL;
    for (char *part = strtok_r(arena_copy(text), separators, &rest); part;
         part = strtok_r(NULL, separators, &rest))
        APPEND(&parts, part);
    return parts;
}

char *join(const strings *list, const char *separator)
{
    struct buffer text = {0};
    FOR_EACH(item, list) {
        buffer_add(&text, item == list->items ? "" : separator);
        buffer_add(&text, *item);
    }
    return buffer_to_arena(&text);
}

enum { LONGEST_COMPARED = 64 };

/* Edits from one word to the other; swapping two neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {0};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[rows][columns];
}

const char *nearest(const char *typed, const strings *candidates)
{
    const char *best = NULL;
    size_t size = strlen(typed), least = MIN((size + 2) / 4, 3) + 1 + (size < 2);
    FOR_EACH(candidate, candidates) {
        size_t distance = edit_distance(typed, *candidate);
        if (size >= 3 && starts_with(*candidate, typed))
            distance = MIN(distance, 2);
        if (distance < least && distance < size) {
            least = distance;
            best = *candidate;
        }
    }
    return best;
}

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

bool is_plain_name(const char *name)
{
    size_t size = strspn(name, LETTERS_AND_DIGITS "._-");
    return size && size <= 64 && !name[size] && name[0] != '.' && name[0] != '-';
}

char *hex_encode(const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = arena_alloc(2 * size + 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[((const uint8_t *)bytes)[i] >> 4];
        text[2 * i + 1] = digits[((const uint8_t *)bytes)[i] & 15];
    }
    return text;
}

char *base64_encode(const void *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = arena_alloc((size + 2) / 3 * 4 + 1), *out = text;
    for (size_t at = 0; at < size; at += 3) {
        size_t taken = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < taken; i++)
            group |= (uint32_t)((const uint8_t *)bytes)[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return text;
}

uint64_t quick_hash(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

bool text_mentions(const char *text, const char *any_of)
{
    const void *mark = arena_mark();
    strings list = split(any_of, "|");
    bool found = false;
    FOR_EACH(wanted, &list)
        found = found || strcasestr(text, *wanted);
    arena_release(mark);
    return found;
}

char *lower_case(const char *text)
{
    char *copy = arena_copy(text);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}
