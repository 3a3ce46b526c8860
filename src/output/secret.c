/* The forms in which a known secret may show up. */
#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/encode.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/utf8.h"
#include "output/rules.h"

enum {
    SHORTEST_PART = 6, /* a shorter piece of a secret would match ordinary text */
    BASE64_PIECE = 12, /* short, so that wrapped lines each hold one */
    LONGEST_LITERAL = 1024,
    LONGEST_IN_URL = 1024,
    LONGEST_SECRET = 32 << 10,
};

static void add_pieces(strings *pieces, const char *text, size_t piece)
{
    size_t size = strlen(text);
    if (size <= piece) {
        APPEND(pieces, text);
        return;
    }
    for (size_t at = 0; at + piece < size; at += piece)
        APPEND(pieces, arena_copy_n(text + at, piece));
    APPEND(pieces, text + size - piece);
}

static const char *with_backslashes(const char *value)
{
    struct buffer text = {0};
    for (; *value; value++)
        buffer_format(&text, strchr("\"\\", *value) ? "\\%c" : "%c", *value);
    return buffer_to_arena(&text);
}

static const char *as_valid_utf8(const char *value)
{
    struct buffer text = {0};
    utf8_append_valid(&text, value, strlen(value));
    return buffer_to_arena(&text);
}

/* Output is cleaned and read by lines, so each printable stretch is looked for alone. */
static strings plain_forms(const char *value)
{
    strings stretches = split(value, "\n\r\033\b\a\v\177"), forms = {0};
    FOR_EACH(stretch, &stretches)
        if (stretches.count == 1 || strlen(*stretch) >= SHORTEST_PART)
            add_pieces(&forms, *stretch, LONGEST_LITERAL);
    /* As a host name is folded, as JSON quotes or mends text, and as our tables escape it. */
    const char *altered[] = {lower_case(value), with_backslashes(value), as_valid_utf8(value),
                             escaped_exactly(value)};
    for (size_t i = 0; i < COUNT(altered); i++)
        if (strlen(value) >= SHORTEST_PART && strlen(altered[i]) <= LONGEST_LITERAL &&
            !strchr(altered[i], '\n'))
            strings_add_once(&forms, altered[i]);
    return forms;
}

static const char *url_safe(const char *base64)
{
    char *copy = arena_copy(base64);
    for (char *at = copy; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    return copy;
}

/* At each of three offsets, the digits that depend on the secret and not on its neighbours. */
static strings base64_forms(const char *value)
{
    strings forms = {0};
    for (size_t offset = 0; offset < 3; offset++) {
        const char *shifted = arena_format("%*s%s", (int)offset, "", value);
        size_t size = strlen(shifted), first = (offset * 8 + 5) / 6, end = size * 8 / 6;
        if (end < first + SHORTEST_PART)
            continue;
        const char *digits = arena_copy_n(base64_encode(shifted, size) + first, end - first);
        add_pieces(&forms, digits, BASE64_PIECE);
        if (strpbrk(digits, "+/"))
            add_pieces(&forms, url_safe(digits), BASE64_PIECE);
    }
    return forms;
}

/* Encoders differ on what they escape, so any byte but a letter or digit may be either way. */
static const char *url_pattern(const char *value)
{
    struct buffer pattern = {0};
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
        if (isalnum(*byte))
            buffer_append(&pattern, byte, 1);
        else
            buffer_format(&pattern, "(?:%%(?i:%02x)|\\x%02x%s)", *byte, *byte,
                          *byte == ' ' ? "|\\+" : "");
    }
    return buffer_to_arena(&pattern);
}

int rules_add_secret(struct rules *rules, const char *name, const char *value, struct error *error)
{
    if (strlen(value) > LONGEST_SECRET) {
        error_set(error, "%s is over the limit of 32K for a secret", name);
        return with_hint(error, "show it as a file, with --ro");
    }
    struct rule plain = {escaped_exactly(name), .literals = plain_forms(value)};
    struct rule encoded = {plain.name, .literals = base64_forms(value), .whole_base64 = true};
    if ((plain.literals.count && rules_add(rules, plain, &plain.literals, error) < 0) ||
        (encoded.literals.count && rules_add(rules, encoded, &encoded.literals, error) < 0))
        return -1;
    struct rule in_url = {plain.name, .patterns = {url_pattern(value)}, .is_known_secret = true};
    if (equal(in_url.patterns[PART_PATTERN], value) || strlen(value) > LONGEST_IN_URL)
        return 0;
    strings triggers = split(strchr(value, ' ') ? "% +" : "%", " ");
    in_url.compiled[PART_PATTERN] =
        regex_compile(in_url.patterns[PART_PATTERN], REGEX_BYTES, error);
    return in_url.compiled[PART_PATTERN] ? rules_add(rules, in_url, &triggers, error) : -1;
}
