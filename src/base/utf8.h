/* UTF-8, one character at a time, and the characters that draw nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

enum { UTF8_INCOMPLETE = 0, UTF8_INVALID = -1 };

/* The size of the first character, or one of the two values above. `size` is at least 1. */
int utf8_decode(const char *bytes, size_t size, uint32_t *code);
void utf8_append(struct buffer *out, uint32_t code);
size_t utf8_valid_prefix(const char *bytes, size_t size);
/* Copies, with U+FFFD for each byte that is not UTF-8. */
void utf8_append_valid(struct buffer *out, const char *bytes, size_t size);

static inline bool utf8_is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Draws nothing, or changes how its neighbours are drawn. */
bool unicode_is_invisible(uint32_t code);
