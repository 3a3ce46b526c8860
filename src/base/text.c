#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && strcmp(text + size - tail, suffix) == 0;
}

char *trim_between(char *start, char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return start;
}

char *trim(char *text)
{
    return trim_between(text, text + strlen(text));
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

const char *and_more(size_t count)
{
    return count > 1 ? arena_format(" and %zu more", count - 1) : "";
}

bool is_plain_name(const char *name)
{
    size_t size = strspn(name, LETTERS_AND_DIGITS "._-");
    return size && size <= 64 && !name[size] && name[0] != '.' && name[0] != '-';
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
