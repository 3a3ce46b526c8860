#include "base/utf8.h"

int utf8_decode(const char *bytes, size_t size, uint32_t *code)
{
    const uint8_t *in = (const uint8_t *)bytes;
    *code = in[0];
    if (in[0] < 0x80)
        return 1;
    if (in[0] < 0xc2 || in[0] > 0xf4)
        return UTF8_INVALID;
    size_t length = in[0] < 0xe0 ? 2 : in[0] < 0xf0 ? 3 : 4;
    /* The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF. */
    uint8_t low = in[0] == 0xe0 ? 0xa0 : in[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t high = in[0] == 0xed ? 0x9f : in[0] == 0xf4 ? 0x8f : 0xbf;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf) {
        if (i == size)
            return UTF8_INCOMPLETE;
        if (in[i] < low || in[i] > high)
            return UTF8_INVALID;
        *code = *code << 6 | (in[i] & 0x3f);
    }
    return (int)length;
}

void utf8_append(struct buffer *out, uint32_t code)
{
    static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    uint8_t bytes[4];
    for (size_t i = length - 1; i; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = (uint8_t)(lead[length] | code);
    buffer_append(out, bytes, length);
}

size_t utf8_valid_prefix(const char *bytes, size_t size)
{
    size_t at = 0;
    for (uint32_t code; at < size;) {
        int length = (uint8_t)bytes[at] < 0x80 ? 1 : utf8_decode(bytes + at, size - at, &code);
        if (length <= 0)
            break;
        at += (size_t)length;
    }
    return at;
}

void utf8_append_valid(struct buffer *out, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t valid = utf8_valid_prefix(bytes + at, size - at);
        buffer_append(out, bytes + at, valid);
        if ((at += valid) < size)
            buffer_add(out, UTF8_REPLACEMENT);
    }
}

bool unicode_is_invisible(uint32_t code)
{
    /* Unicode's default-ignorable codes, with the C1 controls and the line separators. */
    static const uint32_t ranges[][2] = {
        {0x80, 0x9f},       {0xad, 0xad},       {0x34f, 0x34f},   {0x61c, 0x61c},
        {0x115f, 0x1160},   {0x17b4, 0x17b5},   {0x180b, 0x180f}, {0x200b, 0x200f},
        {0x2028, 0x202e},   {0x2060, 0x206f},   {0x3164, 0x3164}, {0xfe00, 0xfe0f},
        {0xfeff, 0xfeff},   {0xffa0, 0xffa0},   {0xfff0, 0xfffb}, {0x1bca0, 0x1bca3},
        {0x1d173, 0x1d17a}, {0xe0000, 0xe0fff},
    };
    for (size_t i = 0; i < COUNT(ranges) && code >= ranges[i][0]; i++)
        if (code <= ranges[i][1])
            return true;
    return false;
}
