/* Bytes as text, and a hash. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t quick_hash(const void *bytes, size_t size); /* FNV-1a: not for security */
char *base64_encode(const void *bytes, size_t size);
char *hex_encode(const void *bytes, size_t size);
char *hex_decode(const char *hex); /* with a NUL after the bytes */
char *random_hex(size_t bytes);
/* Sorts by time: 52 bits of microseconds, then 48 random ones, in Crockford's base 32. */
const char *new_id(void);
