/* The format is in gitformat-index(5). */
#include "git/index.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    HEADER_BYTES = 12,
    MODE_AT = 24,
    HASH_AT = 40,
    FLAG_BYTES = 2,
    HAS_MORE_FLAGS = 0x40, /* in the first byte of the flags */
    EXTENSION_HEADER_BYTES = 8,
    SHA1_BYTES = 20,
    SHA256_BYTES = 32,
};

struct index {
    const uint8_t *bytes;
    size_t at, end, hash_size;
    uint32_t version;
};

static uint32_t number_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static bool take_entry(struct index *index, struct buffer *entries)
{
    const uint8_t *entry = index->bytes + index->at;
    size_t left = index->end - index->at, size = HASH_AT + index->hash_size + FLAG_BYTES;
    if (left <= size)
        return false;
    size += entry[size - FLAG_BYTES] & HAS_MORE_FLAGS ? FLAG_BYTES : 0;
    /* Version 4 starts the name with a number of any length, whose last byte may be 0. */
    for (bool more = index->version == 4; more && size < left; size++)
        more = entry[size] & 0x80;
    const uint8_t *name_end = size < left ? memchr(entry + size, 0, left - size) : NULL;
    if (!name_end)
        return false;
    size = (size_t)(name_end - entry) + 1;
    buffer_append(entries, entry + MODE_AT, sizeof(uint32_t));
    buffer_append(entries, entry + HASH_AT, size - HASH_AT);
    index->at += index->version == 4 ? size : (size + 7) / 8 * 8;
    return index->at <= index->end;
}

/* One whose name starts with a capital is a cache, which git is free to ignore. */
static bool take_extension(struct index *index, struct buffer *entries)
{
    const uint8_t *extension = index->bytes + index->at;
    size_t left = index->end - index->at;
    if (left < EXTENSION_HEADER_BYTES || number_at(extension + 4) > left - EXTENSION_HEADER_BYTES)
        return false;
    size_t size = EXTENSION_HEADER_BYTES + (size_t)number_at(extension + 4);
    if (!isupper(*extension))
        buffer_append(entries, extension, size);
    index->at += size;
    return true;
}

static bool take_all(struct index index, struct buffer *entries)
{
    bool sound = true;
    buffer_resize(entries, 0);
    for (uint32_t left = number_at(index.bytes + 8); sound && left; left--)
        sound = take_entry(&index, entries);
    while (sound && index.at < index.end)
        sound = take_extension(&index, entries);
    return sound;
}

/* The file does not say which hash it uses, but only one makes its parts add up. */
bool git_index_entries(const char *bytes, size_t size, struct buffer *entries)
{
    static const size_t hash_sizes[] = {SHA1_BYTES, SHA256_BYTES};
    const uint8_t *start = (const uint8_t *)bytes;
    for (size_t i = 0; i < COUNT(hash_sizes); i++) {
        if (size < HEADER_BYTES + hash_sizes[i] || memcmp(bytes, "DIRC", 4) != 0)
            return false;
        struct index index = {start, HEADER_BYTES, size - hash_sizes[i], hash_sizes[i],
                              number_at(start + 4)};
        if (index.version >= 2 && index.version <= 4 && take_all(index, entries))
            return true;
    }
    return false;
}
