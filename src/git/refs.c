/* The reftable format is in git's Documentation/technical/reftable. */
#include "git/refs.h"

#include <limits.h>

#include "base/encode.h"
#include "base/text.h"
#include "git/varint.h"

enum { HEADER_BYTES = 24, HASH_NAME_BYTES = 4, BLOCK_HEADER_BYTES = 4, RESTART_BYTES = 3 };
enum { DELETED, ONE_ID, PEELED_TAG, SYMBOLIC }; /* the types of a reftable's record */

bool is_git_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return !text[digits] && (digits == 40 || digits == 64);
}

void git_parse_packed_refs(const char *text, git_refs *refs)
{
    for (size_t size; *text && refs->count < GIT_MOST_REFS; text += size + (text[size] != '\0')) {
        size = strcspn(text, "\n");
        const char *space = memchr(text, ' ', size);
        if (space && *text != '#')
            APPEND(refs,
                   (struct git_ref){arena_copy_n(space + 1, size - (size_t)(space + 1 - text)),
                                    arena_copy_n(text, (size_t)(space - text))});
    }
}

struct block {
    const uint8_t *at, *end;
    size_t id_size;
    const char *name; /* of the last record */
};

static const uint8_t *take_bytes(struct block *block, uint64_t size)
{
    if (size > PATH_MAX || size > (uint64_t)(block->end - block->at))
        return NULL;
    block->at += size;
    return block->at - size;
}

static const char *take_value(struct block *block, uint64_t type)
{
    uint64_t size = type * block->id_size;
    if (type > SYMBOLIC || (type == SYMBOLIC && !take_varint(&block->at, block->end, &size)))
        return NULL;
    const uint8_t *bytes = take_bytes(block, size);
    if (!bytes)
        return NULL;
    if (type == SYMBOLIC)
        return arena_format("ref: %s", arena_copy_n((const char *)bytes, size));
    return type == DELETED ? "" : hex_encode(bytes, block->id_size);
}

static bool take_record(struct block *block, git_refs *refs)
{
    uint64_t shared, size_and_type, update;
    if (!take_varint(&block->at, block->end, &shared) || shared > strlen(block->name) ||
        shared > PATH_MAX || !take_varint(&block->at, block->end, &size_and_type))
        return false;
    const uint8_t *rest = take_bytes(block, size_and_type >> 3);
    if (!rest || !take_varint(&block->at, block->end, &update))
        return false;
    block->name = arena_format("%.*s%s", (int)shared, block->name,
                               arena_copy_n((const char *)rest, size_and_type >> 3));
    const char *value = take_value(block, size_and_type & 7);
    if (value)
        APPEND(refs, (struct git_ref){block->name, value});
    return value && refs->count < GIT_MOST_REFS;
}

void git_parse_reftable(const char *text, size_t size, git_refs *refs)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (size < HEADER_BYTES + HASH_NAME_BYTES || memcmp(bytes, "REFT", 4) != 0)
        return;
    bool names_hash = bytes[4] == 2;
    size_t id_size = names_hash && !memcmp(bytes + HEADER_BYTES, "s256", 4) ? 32 : 20;
    /* The first block's size counts the file's header too. */
    size_t start = 0, at = HEADER_BYTES + (names_hash ? HASH_NAME_BYTES : 0);
    while (at + BLOCK_HEADER_BYTES < size && bytes[at] == 'r') {
        size_t end = start + big_endian(bytes + at + 1, 3);
        if (end > size || end < at + BLOCK_HEADER_BYTES + 2)
            return;
        size_t trailer = 2 + RESTART_BYTES * (size_t)big_endian(bytes + end - 2, 2);
        if (trailer > end - at)
            return;
        struct block block = {bytes + at + BLOCK_HEADER_BYTES, bytes + end - trailer, id_size, ""};
        while (block.at < block.end)
            if (!take_record(&block, refs))
                return;
        while (end < size && !bytes[end])
            end++;
        start = at = end;
    }
}
