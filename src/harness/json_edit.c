/* json-c keeps no places, comments or layout, and a settings file must keep all three. */
#include "base/text.h"
#include "harness/internal.h"

#define SPACE " \t\r\n"

static size_t string_end(const char *text, size_t at)
{
    for (at++; text[at] && text[at] != '"'; at++)
        at += text[at] == '\\' && text[at + 1];
    return at + (text[at] != '\0');
}

/* Of the comment or BOM that starts there, or 0; SIZE_MAX if it is never closed. */
static size_t blank_size(const char *text, size_t at)
{
    if (starts_with(text + at, "//"))
        return strcspn(text + at, "\r\n");
    if (!starts_with(text + at, "/*"))
        return !at && starts_with(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    const char *close = strstr(text + at + 2, "*/");
    return close ? (size_t)(close + 2 - (text + at)) : SIZE_MAX;
}

char *json_blanked(const char *text)
{
    char *copy = arena_copy(text);
    for (size_t at = 0, blank; copy[at] && (blank = blank_size(copy, at)) != SIZE_MAX;) {
        if (!blank)
            at = copy[at] == '"' ? string_end(copy, at) : at + 1;
        for (; blank; blank--, at++)
            copy[at] = copy[at] == '\n' ? '\n' : ' ';
    }
    return copy;
}

size_t json_root(const char *text)
{
    return strspn(json_blanked(text), SPACE);
}

static size_t value_end(const char *plain, size_t at)
{
    if (!strchr("\"[{", plain[at]))
        return at + strcspn(plain + at, SPACE ",]}");
    int depth = 0;
    do {
        depth += (plain[at] == '[' || plain[at] == '{') - (plain[at] == ']' || plain[at] == '}');
        at = plain[at] == '"' ? string_end(plain, at) : at + 1;
    } while (depth && plain[at]);
    return at;
}

json_items json_items_in(const char *text, size_t container)
{
    const char *plain = json_blanked(text);
    json_items items = {0};
    size_t at = container + 1 + strspn(plain + container + 1, SPACE);
    while (!strchr("]}", plain[at])) {
        struct json_item item = {NULL, at, at};
        if (plain[container] == '{') {
            size_t key_end = string_end(plain, at);
            AUTO_JSON *key = json_tokener_parse(arena_copy_n(plain + at, key_end - at));
            item.key = arena_copy(json_as_text(key) ?: "");
            item.value = key_end + strspn(plain + key_end, SPACE ":");
        }
        item.end = value_end(plain, item.value);
        at = item.end + strspn(plain + item.end, SPACE ",");
        APPEND(&items, item);
    }
    return items;
}

static const char *splice(const char *text, size_t from, size_t to, const char *insert)
{
    return arena_format("%.*s%s%s", (int)from, text, insert, text + to);
}

/* A line break as this text writes it, with the indent of the line that `at` is on. */
static const char *line_break_at(const char *text, size_t at)
{
    while (at && text[at - 1] != '\n')
        at--;
    return arena_format("%s%.*s", strstr(text, "\r\n") ? "\r\n" : "\n",
                        (int)strspn(text + at, " \t"), text + at);
}

static const char *laid_out(const char *key, json *value, const char *line_break)
{
    strings lines = split(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PRETTY |
                                                                    JSON_C_TO_STRING_SPACED |
                                                                    JSON_C_TO_STRING_NOSLASHESCAPE),
                          "\n");
    return arena_format("%s%s%s", line_break, key ? arena_format("\"%s\": ", key) : "",
                        join(&lines, line_break));
}

const char *json_append(const char *text, size_t container, const char *key, json *value)
{
    json_items items = json_items_in(text, container);
    if (items.count) {
        const struct json_item *last = &items.items[items.count - 1];
        const char *item = laid_out(key, value, line_break_at(text, last->start));
        return splice(text, last->end, last->end, arena_format(",%s", item));
    }
    const char *outer = line_break_at(text, container);
    const char *item = laid_out(key, value, arena_format("%s  ", outer));
    return splice(text, container + 1, container + 1, arena_format("%s%s", item, outer));
}

/* The reverse of json_append. Comments beside the item stay. */
const char *json_remove(const char *text, size_t container, size_t index)
{
    json_items items = json_items_in(text, container);
    const char *plain = json_blanked(text);
    if (index >= items.count)
        return text;
    size_t from = items.items[index].start, to = items.items[index].end;
    while (strchr(SPACE, text[from - 1]))
        from--;
    if (plain[from - 1] == ' ') /* a // comment needs the line break that follows it */
        from = items.items[index].start;
    if (items.count == 1)
        return splice(text, from, to + strspn(text + to, SPACE), "");
    size_t comma = (size_t)(strchr(plain + items.items[index ? index - 1 : 0].end, ',') - plain);
    return index ? splice(splice(text, from, to, ""), comma, comma + 1, "")
                 : splice(splice(text, comma, comma + 1, ""), from, to, "");
}

size_t json_member_index(const json_items *members, const char *key)
{
    size_t index = members->count;
    while (index-- && !equal(members->items[index].key, key))
        continue;
    return index;
}
