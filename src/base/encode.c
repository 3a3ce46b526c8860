#include "base/encode.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/host.h"
#include "base/utf8.h"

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

char *random_hex(size_t bytes)
{
    void *random = arena_alloc(bytes);
    random_bytes(random, bytes);
    return hex_encode(random, bytes);
}

const char *new_id(void)
{
    enum { TIME_DIGITS = 11, DIGITS = 20 };
    static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";
    char *id = arena_alloc(DIGITS + 1);
    random_bytes(id, DIGITS);
    int64_t time = wall_clock_us();
    for (int i = DIGITS - 1; i >= 0; i--)
        id[i] = alphabet[(i < TIME_DIGITS ? time >> 5 * (TIME_DIGITS - 1 - i) : id[i]) & 31];
    return id;
}

char *hex_decode(const char *hex)
{
    char *text = arena_alloc(strlen(hex) / 2 + 1);
    for (size_t i = 0; hex[2 * i] && hex[2 * i + 1]; i++)
        text[i] = (char)strtol((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return text;
}
