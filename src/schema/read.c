/* The strict JSON reader behind schema/value.h. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "schema/value.h"

enum { MOST_BYTES = 16 << 20, MOST_DEPTH = 128, MOST_VALUES = 1000000, MOST_EXPONENT = 999999999 };

struct reader {
    const char *at, *end;
    struct buffer *texts;
    size_t values;
    const char *fault; /* where it is more than a wrong character */
};

static bool stop(struct reader *reader, const char *fault)
{
    reader->fault = fault;
    return false;
}

static bool take(struct reader *reader, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(reader->end - reader->at) < size || memcmp(reader->at, word, size) != 0)
        return false;
    reader->at += size;
    return true;
}

static bool next_in(const struct reader *reader, const char *set)
{
    return reader->at < reader->end && *reader->at && strchr(set, *reader->at);
}

static void skip_space(struct reader *reader)
{
    while (next_in(reader, " \t\r\n"))
        reader->at++;
}

static bool read_hex(struct reader *reader, uint32_t *code)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++) {
        if (!next_in(reader, "0123456789abcdefABCDEF"))
            return false;
        digits[i] = *reader->at++;
    }
    *code = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

static bool read_escape(struct reader *reader, uint32_t *code)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (next_in(reader, letters)) {
        *code = (unsigned char)meanings[strchr(letters, *reader->at++) - letters];
        return true;
    }
    if (!take(reader, "u") || !read_hex(reader, code))
        return false;
    if (*code < 0xd800 || *code > 0xdfff)
        return true;
    uint32_t low = 0;
    if (*code > 0xdbff || !take(reader, "\\u") || !read_hex(reader, &low) || low >> 10 != 0x37)
        return stop(reader, "not valid JSON: half of a surrogate pair");
    *code = 0x10000 + ((*code & 0x3ff) << 10) + (low & 0x3ff);
    return true;
}

static bool read_character(struct reader *reader, uint32_t *code)
{
    if (take(reader, "\\"))
        return read_escape(reader, code);
    if (reader->at == reader->end || (unsigned char)*reader->at < ' ')
        return false;
    int size = utf8_decode(reader->at, (size_t)(reader->end - reader->at), code);
    if (size <= 0)
        return stop(reader, "not valid JSON: not UTF-8");
    reader->at += size;
    return true;
}

static bool read_string(struct reader *reader, struct bytes *text)
{
    size_t start = reader->texts->size;
    if (!take(reader, "\""))
        return false;
    for (uint32_t code = 0; !take(reader, "\""); utf8_append(reader->texts, code))
        if (!read_character(reader, &code))
            return false;
    *text = (struct bytes){reader->texts->data + start, reader->texts->size - start};
    return true;
}

static size_t copy_digits(struct reader *reader)
{
    const char *start = reader->at;
    while (reader->at < reader->end && isdigit((unsigned char)*reader->at))
        reader->at++;
    buffer_append(reader->texts, start, (size_t)(reader->at - start));
    return (size_t)(reader->at - start);
}

static bool read_exponent(struct reader *reader, int64_t *exponent)
{
    bool negative = !take(reader, "+") && take(reader, "-");
    const char *start = reader->at;
    int64_t amount = 0;
    while (next_in(reader, "0123456789")) {
        amount = amount * 10 + (*reader->at++ - '0');
        if (amount > MOST_EXPONENT)
            return stop(reader, "an exponent has over 9 digits");
    }
    *exponent += negative ? -amount : amount;
    return reader->at > start;
}

static bool read_number(struct reader *reader, struct value *value)
{
    const char *first = reader->texts->data + reader->texts->size;
    value->kind = KIND_NUMBER;
    value->sign = take(reader, "-") ? -1 : 1;
    if (!take(reader, "0") && !(value->exponent = (int64_t)copy_digits(reader)))
        return false;
    if (take(reader, ".") && !copy_digits(reader))
        return false;
    if ((take(reader, "e") || take(reader, "E")) && !read_exponent(reader, &value->exponent))
        return false;
    const char *end = reader->texts->data + reader->texts->size;
    for (; first < end && *first == '0'; first++)
        value->exponent--;
    while (end > first && end[-1] == '0')
        end--;
    value->text = (struct bytes){first, (size_t)(end - first)};
    if (first == end)
        value->exponent = value->sign = 0;
    return true;
}

static struct value *add_item(struct value *list)
{
    size_t count = list->count++;
    if (!(count & (count - 1)))
        list->items =
            must_allocate(reallocarray(list->items, count ? 2 * count : 1, sizeof *list->items));
    list->items[count] = (struct value){0};
    return &list->items[count];
}

static bool read_key(struct reader *reader, struct bytes *key)
{
    skip_space(reader);
    if (!read_string(reader, key))
        return false;
    skip_space(reader);
    return take(reader, ":");
}

static bool sort_members(struct reader *reader, struct value *object)
{
    qsort(object->items, object->count, sizeof *object->items, compare_keys);
    for (size_t i = 1; i < object->count; i++)
        if (!compare_keys(&object->items[i - 1], &object->items[i]))
            return stop(reader, "the object that ends here has the same key twice");
    return true;
}

// NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it
static bool read_value(struct reader *reader, struct value *value, int depth);

static bool read_items(struct reader *reader, struct value *list, enum kind kind, int depth)
{
    const char *closer = kind == KIND_OBJECT ? "}" : "]";
    list->kind = kind;
    if (depth > MOST_DEPTH)
        return stop(reader, arena_format("nested over %d deep", MOST_DEPTH));
    skip_space(reader);
    if (take(reader, closer))
        return true;
    do {
        struct value *item = add_item(list);
        if (kind == KIND_OBJECT && !read_key(reader, &item->key))
            return false;
        if (!read_value(reader, item, depth))
            return false;
        skip_space(reader);
    } while (take(reader, ","));
    return take(reader, closer) && (kind == KIND_ARRAY || sort_members(reader, list));
}

static bool read_value(struct reader *reader, struct value *value, int depth)
{
    if (++reader->values > MOST_VALUES)
        return stop(reader, arena_format("holds over %d values", MOST_VALUES));
    skip_space(reader);
    if (take(reader, "{"))
        return read_items(reader, value, KIND_OBJECT, depth + 1);
    if (take(reader, "["))
        return read_items(reader, value, KIND_ARRAY, depth + 1);
    if (next_in(reader, "\"")) {
        value->kind = KIND_STRING;
        return read_string(reader, &value->text);
    }
    value->sign = take(reader, "true");
    if (value->sign || take(reader, "false")) {
        value->kind = KIND_BOOLEAN;
        return true;
    }
    return take(reader, "null") || read_number(reader, value);
}

static void free_items(struct value *value)
{
    for (size_t i = 0; i < value->count; i++)
        free_items(&value->items[i]);
    free(value->items);
}
// NOLINTEND(misc-no-recursion)

int document_read(struct document *document, const char *text, size_t size, struct error *error)
{
    *document = (struct document){0};
    if (!size)
        return fail(error, "not valid JSON: it is empty");
    if (size > MOST_BYTES)
        return fail(error, "larger than %d MiB", MOST_BYTES >> 20);
    /* Decoding never lengthens text, so the buffer stays in place and values can point into it. */
    buffer_reserve(&document->texts, size + sizeof(uint32_t));
    struct reader reader = {text, text + size, &document->texts};
    if (read_value(&reader, &document->root, 0)) {
        skip_space(&reader);
        if (reader.at == reader.end)
            return 0;
    }
    size_t line = 1;
    for (const char *at = text; at < reader.at; at++)
        line += *at == '\n';
    if (reader.fault)
        return fail(error, "line %zu: %s", line, reader.fault);
    return fail(error, "line %zu: not valid JSON: %s", line,
                reader.at == reader.end ? "it ends too soon" : "unexpected character");
}

void document_free(struct document *document)
{
    free_items(&document->root);
    buffer_free(&document->texts);
}
