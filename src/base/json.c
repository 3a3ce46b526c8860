#include "base/json.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/buffer.h"
#include "base/mask.h"
#include "base/utf8.h"

void json_release(json **value)
{
    json_object_put(*value);
    *value = NULL;
}

static int fail_at(struct error *error, const char *text, size_t offset, const char *cause)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return fail(error, "line %zu: not valid JSON: %s", line, cause);
}

/*
 * Even in strict mode json-c takes NaN, Infinity, TRUE, 'single quotes', "1." and raw control
 * bytes in strings. Returns the offset of the first such thing, or the size.
 */
static size_t find_laxity(const char *text, size_t size)
{
    bool in_string = false;
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        bool digit_follows = i + 1 < size && isdigit((unsigned char)text[i + 1]);
        if (byte == '"')
            in_string = !in_string;
        else if (in_string && byte == '\\')
            i++;
        else if (in_string ? byte < ' '
                           : !byte || !strchr(" \t\r\n{}[]:,+-.0123456789Etruefalsn", byte) ||
                                 (byte == '.' && !digit_follows))
            return i;
    }
    return size;
}

struct json_size json_measure(const char *text, size_t size)
{
    struct json_size found = {1};
    bool in_string = false;
    for (size_t i = 0; i < size; i++) {
        bool opens = !in_string && (text[i] == '{' || text[i] == '[');
        found.containers += opens;
        found.values += opens || (!in_string && text[i] == ',');
        if (text[i] == '"')
            in_string = !in_string;
        else if (in_string && text[i] == '\\')
            i++;
    }
    return found;
}

static int parse(const char *text, size_t size, int flags, json **value, struct error *error)
{
    *value = NULL;
    size_t lax = find_laxity(text, size);
    if (size >= INT_MAX)
        return fail(error, "line 1: too large to read as JSON");
    struct json_tokener *tokener = must_allocate(json_tokener_new_ex(JSON_MOST_DEPTH));
    json_tokener_set_flags(tokener, flags);
    *value = json_tokener_parse_ex(tokener, text, (int)lax);
    size_t end = json_tokener_get_parse_end(tokener);
    if (lax == size && json_tokener_get_error(tokener) == json_tokener_continue)
        *value = json_tokener_parse_ex(tokener, "", 1); /* the NUL ends a bare number */
    enum json_tokener_error outcome = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    if (outcome == json_tokener_success && end == size)
        return 0;
    json_release(value);
    if (outcome == json_tokener_error_depth)
        return fail_at(error, text, end, arena_format("nested over %d deep", JSON_MOST_DEPTH));
    bool stray = outcome == json_tokener_success || outcome == json_tokener_continue;
    return fail_at(error, text, end,
                   stray ? "unexpected character" : json_tokener_error_desc(outcome));
}

/* The strict mode of json-c 0.18 refuses all but ASCII. So it checks a copy that has nothing else.
 */
int json_parse(const char *text, size_t size, json **value, struct error *error)
{
    AUTO_BUFFER ascii = {0};
    for (size_t i = 0; i < size; i++) {
        if (text[i] & 0x80 && !ascii.size)
            buffer_append(&ascii, text, size);
        if (text[i] & 0x80)
            ascii.data[i] = 'x';
    }
    if (parse(ascii.size ? ascii.data : text, size, JSON_TOKENER_STRICT, value, error) < 0)
        return -1;
    if (!ascii.size)
        return 0;
    json_release(value);
    return parse(text, size, JSON_TOKENER_VALIDATE_UTF8, value, error);
}

const char *json_line(json *value)
{
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

json *json_bytes(const char *bytes, size_t size)
{
    AUTO_BUFFER mended = {0};
    if (utf8_valid_prefix(bytes, size) < size) {
        utf8_append_valid(&mended, bytes, size);
        bytes = mended.data;
        size = mended.size;
    }
    return must_allocate(json_object_new_string_len(size ? bytes : "", (int)size));
}

json *json_text(const char *text)
{
    return text ? json_bytes(text, strlen(text)) : NULL;
}

json *json_texts(const strings *list)
{
    json *array = json_object_new_array();
    FOR_EACH(item, list)
        json_push(array, json_text(*item));
    return array;
}

json *json_decimal(double number)
{
    char *text = arena_format("%.3f", number);
    for (size_t end = strlen(text); text[end - 1] == '0' && text[end - 2] != '.'; end--)
        text[end - 1] = '\0';
    return json_object_new_double_s(number, text);
}

json *json_set(json *object, const char *key, json *value)
{
    json_object_object_add(object, key, value);
    return value;
}

json *json_push(json *array, json *value)
{
    json_object_array_add(array, value);
    return value;
}

void json_set_text(json *object, const char *key, const char *text)
{
    json_set(object, key, json_text(text));
}

void json_set_int(json *object, const char *key, int64_t number)
{
    json_set(object, key, json_object_new_int64(number));
}

void json_set_bool(json *object, const char *key, bool truth)
{
    json_set(object, key, json_object_new_boolean(truth));
}

json *json_get(json *object, const char *key)
{
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key)
                                                         : NULL;
}

const char *json_as_text(json *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *json_get_text(json *object, const char *key)
{
    return json_as_text(json_get(object, key));
}

int64_t json_get_int(json *object, const char *key)
{
    json *value = json_get(object, key);
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
}

bool json_get_bool(json *object, const char *key)
{
    json *value = json_get(object, key);
    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

size_t json_count(json *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json *json_at(json *array, size_t index)
{
    return index < json_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

strings json_strings(json *array)
{
    strings list = {0};
    for (size_t i = 0; i < json_count(array); i++)
        if (json_as_text(json_at(array, i)))
            APPEND(&list, arena_copy(json_as_text(json_at(array, i))));
    return list;
}

void json_mask(json *value, const char *(*mask)(const char *), const char *spared)
{
    const char *text = json_as_text(value), *safe = mask(text);
    if (safe != text)
        json_object_set_string(value, safe);
    for (size_t i = 0; i < json_count(value); i++)
        json_mask(json_at(value, i), mask, spared);
    if (!json_object_is_type(value, json_type_object))
        return;
    json_object_object_foreach(value, key, member) {
        const char *found = *key ? strstr(spared, key) : NULL;
        while (found && (found[-1] != ' ' || found[strlen(key)] != ' '))
            found = strstr(found + 1, key);
        if (!found)
            json_mask(member, mask, spared);
    }
}

static const char *string_end(const char *quote)
{
    while (*++quote != '"')
        quote += *quote == '\\';
    return quote;
}

line_numbers json_item_lines(const char *valid_text, const char *key)
{
    line_numbers lines = {0};
    const char *quoted = arena_format("\"%s\"", key);
    int line = 1, depth = 0;
    bool wanted = false, item_next = false;
    for (const char *at = valid_text; *at; at++) {
        line += *at == '\n';
        if (isspace((unsigned char)*at))
            continue;
        if (item_next)
            APPEND(&lines, line);
        if (*at == '"' && depth == 1)
            wanted = !strncmp(at, quoted, strlen(quoted));
        if (*at == '"')
            at = string_end(at);
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        item_next = wanted && depth == 2 && (*at == '[' || *at == ',');
    }
    return lines;
}
