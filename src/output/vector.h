/* The loops that every byte of output passes through. Each has an AVX2 form and a portable one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VECTOR_SIZE = 32 };

size_t count_newlines(const char *text, size_t size);
/* How many of the first bytes are printable ASCII, tabs and newlines. */
size_t plain_prefix(const char *text, size_t size);
/* The first of the blocks of VECTOR_SIZE bytes from `text` on that is all base64, or `size`. */
size_t find_base64_block(const char *text, size_t size);

static inline bool is_base64(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26 || (unsigned)(byte - '/') < 11 || byte == '+';
}

extern bool vector_portable_only; /* so that tests can compare the two forms */
