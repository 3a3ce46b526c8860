#include "base/ini.h"

#include <ctype.h>
#include <string.h>

#include "base/mask.h"
#include "base/regex.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* No-break spaces come with text pasted from a web page, and look like ordinary ones. */
static char *without_no_break_spaces(const char *text)
{
    char *copy = arena_copy(text), *out = strstr(copy, NO_BREAK_SPACE);
    for (const char *in = out; out; in++, out++) {
        bool no_break = starts_with(in, NO_BREAK_SPACE);
        *out = (char)(no_break ? ' ' : *in);
        in += no_break;
        if (!*out)
            break;
    }
    return copy;
}

static char *without_comment(char *text)
{
    char *end = text;
    while (*end && (*end != '#' || end == text || !isspace((unsigned char)end[-1])))
        end++;
    return trim_between(text, end);
}

/* Quotes count only around the whole value. Inside them, nothing is special. */
static char *parse_value(char *raw, struct ini_entry *entry)
{
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    char *start = raw;
    while (isblank((unsigned char)*start))
        start++;
    for (size_t i = 0; !isalnum((unsigned char)*start) && i < COUNT(quotes); i++) {
        if (!starts_with(start, quotes[i][0]))
            continue;
        char *inside = start + strlen(quotes[i][0]);
        for (char *end = strstr(inside, quotes[i][1]); end; end = strstr(end + 1, quotes[i][1])) {
            const char *rest = end + strlen(quotes[i][1]);
            rest += strspn(rest, " \t");
            if (!*rest || *rest == '#') {
                *end = '\0';
                entry->quoted = true;
                return inside;
            }
        }
    }
    const char *whole = strchr(start, '#') ? arena_copy(start) : NULL;
    char *value = without_comment(raw);
    entry->uncut = whole && !equal(whole, value) ? whole : NULL;
    return value;
}

static char *parse_key(char *start, char *end)
{
    char *key = trim_between(start, end);
    size_t size = *key == '"' || *key == '\'' ? strlen(key) : 0;
    if (size > 2 && key[size - 1] == key[0]) {
        key[size - 1] = '\0';
        key++;
    }
    for (char *letter = key; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return key + (starts_with(key, "--") ? 2 : 0);
}

static int parse_line(char *line, struct ini_entry *entry, struct error *error)
{
    if (line[0] == '[') {
        line = without_comment(line);
        if (!ends_with(line, "]") || strlen(line) < 3) {
            error_set(error, "\"%s\" is not a section heading", excerpt(line, 80));
            return with_hint(error, "write [name]");
        }
        line[strlen(line) - 1] = '\0';
        *entry = (struct ini_entry){.section = trim(line + 1), .line = entry->line};
        return 0;
    }
    char *equals = strchr(line, '=');
    if (!equals || equals == line) {
        error_set(error, "\"%s\" is not a setting", excerpt(line, 80));
        return with_hint(error, "write key = value, or start a comment with #");
    }
    entry->key = parse_key(line, equals);
    entry->quoted = false;
    entry->uncut = NULL;
    entry->value = parse_value(equals + 1, entry);
    return 0;
}

int ini_parse(const char *name, const char *text, ini_entries *entries, struct error *error)
{
    struct ini_entry entry = {0};
    for (char *next = without_no_break_spaces(text); *next;) {
        char *line = next, *end = line;
        while (*end > '\r' || (*end && *end != '\r' && *end != '\n'))
            end++;
        next = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
        entry.line++;
        line = trim_between(line, end);
        if (!*line || *line == '#' || *line == ';')
            continue;
        if (parse_line(line, &entry, error) < 0)
            return with_place(error, "%s:%d", name, entry.line);
        APPEND(entries, entry);
    }
    return 0;
}

const char *ini_quoted(const char *value)
{
    if (!strpbrk(value, ",;") &&
        equal(parse_value(arena_format(" %s", value), &(struct ini_entry){0}), value))
        return value;
    return arena_format(strchr(value, '"') ? "'%s'" : "\"%s\"", value);
}

/*
 * "order #\d+" is one pattern. Where the rest could be a comment, either reading alone might leave
 * a secret unmasked, so both are matched.
 */
const char *ini_pattern(const struct ini_entry *entry)
{
    if (!entry->uncut)
        return entry->value;
    const char *rest = strchr(entry->uncut + strlen(entry->value), '#') + 1;
    bool may_be_comment =
        isspace((unsigned char)*rest) || !rest[strspn(rest, LETTERS_AND_DIGITS " ,.'-")];
    if (!may_be_comment || !*entry->value || !regex_is_valid(entry->value))
        return entry->uncut;
    const char *both = arena_format("(?|%s|%s)", entry->uncut, entry->value);
    return regex_is_valid(entry->uncut) && regex_is_valid(both) ? both : entry->value;
}
