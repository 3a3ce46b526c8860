/* The objects in a repository's packs, for git/objects.c. Nothing here is checked against its ID.
 */
#pragma once

#include <zlib.h>

#include "git/objects.h"

enum { MOST_OBJECT_BYTES = 16 << 20, CACHED_OBJECTS = 256 };

struct pack {
    int index, data;
    uint32_t fan_out[256]; /* how many IDs start with each byte, or a lower one */
};

/* A base of deltas, which its neighbours in history are likely to need too. */
struct cached_object {
    const struct pack *pack;
    uint64_t offset;
    enum git_type type;
    struct buffer content;
};

struct git_objects {
    strings folders; /* its own, and those that it borrows from */
    LIST(struct pack) packs;
    struct cached_object cache[CACHED_OBJECTS];
    z_stream stream;
    int64_t budget; /* of bytes, since a repository chooses how much work there is */
};

int open_plain_file(const char *path); /* -1 for a pipe or a device, which is not opened */
/* Appends a zlib stream that starts at `offset`. */
bool inflate_from(struct git_objects *objects, int file, uint64_t offset, struct buffer *out);
void add_packs(struct git_objects *objects, const char *folder);
enum git_type read_packed(struct git_objects *objects, const char *id, struct buffer *content);
bool apply_delta(const struct buffer *base, const struct buffer *delta, struct buffer *out);
