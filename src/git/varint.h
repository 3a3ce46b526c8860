/* The numbers of any length in git's index, packs and reftables: see gitformat-pack(5). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint32_t big_endian(const uint8_t *bytes, int size)
{
    uint32_t number = 0;
    while (size--)
        number = number << 8 | *bytes++;
    return number;
}

/* Moves `*at` past the number. Returns false if it runs to `end`, or is too large. */
static inline bool take_varint(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
    for (*number = 0; *at < end && !(*number >> 56); *number = (*number + 1) << 7) {
        *number |= **at & 0x7f;
        if (!(*(*at)++ & 0x80))
            return true;
    }
    return false;
}
