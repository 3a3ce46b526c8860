/* The state of a whole workspace at one time. It is one block of bytes, in memory as on disk. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"

enum { OBJECT_DIGITS = 40 }; /* of the content's SHA-256 */

enum version_flag {
    KEPT = 1 << 0,      /* it can be made again */
    SKIPPED = 1 << 1,   /* by --undo-skip, itself or a folder above it */
    UNLISTED = 1 << 2,  /* a folder whose content is unknown */
    NO_ROOM = 1 << 3,   /* it would be kept if the store had room */
    RACY = 1 << 4,      /* it could change again and keep its stamp */
    MIXED = 1 << 5,     /* a folder that would be skipped, but holds files that git tracks */
    LINKED = 1 << 6,    /* a file with more than one name */
    IN_MEMORY = 1 << 7, /* on tmpfs, where a write through a mapping may leave the stamp as it is */
    SKIPPED_GIT = 1 << 8, /* in a .git of a skipped folder: no undo restores it, but it is judged */
    SAMPLE =
        1 << 9, /* in a skipped folder, and only there to tell of new hard links before a run */
};

/* What one path holds. The stamp, which is the first four, tells whether it has changed. */
struct version {
    uint64_t inode;
    int64_t changed_ns, size;
    uint32_t mode; /* 0 if it is absent */
    uint32_t flags;
    char object[OBJECT_DIGITS + 1]; /* of a kept file or link; else empty */
};

struct node {
    struct version version;
    uint32_t name;         /* where it starts in `names` */
    uint32_t parent;       /* an index, as is the next */
    uint32_t first, count; /* a folder's children, which are sorted by name */
};

/* The nodes follow, level by level from the workspace itself, and then the names. */
struct snapshot_header {
    uint64_t magic;
    uint64_t settings; /* a hash of those that it was made with */
    uint64_t count, names_size;
    int64_t kept_bytes;  /* of its own files */
    int64_t store_bytes; /* of all objects */
    uint64_t lacks_room; /* how many files have NO_ROOM */
    uint64_t overflowed; /* there were too many new paths, and some are missing */
};

struct snapshot {
    struct snapshot_header header;
    const struct node *nodes;
    const char *names;
};

/* Both give an empty one, of no nodes, unless the bytes are sound. */
struct snapshot snapshot_load(int folder, const char *name);
struct snapshot snapshot_make(struct snapshot_header header, struct buffer *nodes,
                              struct buffer *names); /* frees those */
void snapshots_unmap(void); /* all that were loaded. Until then, one file has one address */
int snapshot_save(const struct snapshot *snapshot, int folder, const char *name);

/* These return NULL if there is none. `folder` may be NULL too. */
const struct node *snapshot_child(const struct snapshot *snapshot, const struct node *folder,
                                  const char *name);
const struct node *snapshot_find(const struct snapshot *snapshot, const char *path);
struct version version_at(const struct snapshot *snapshot, const char *path);
/* Writes a node's path backwards from `end`, and returns its start. Allocates nothing. */
const char *snapshot_path(const struct snapshot *snapshot, uint32_t index, char *end);

enum { MOST_FOLDER_PATH = 3000, MOST_NODE_PATH = MOST_FOLDER_PATH + 257 }; /* with the NUL */

struct version version_of(const struct stat *status); /* only its stamp */
bool same_stamp(const struct version *a, const struct version *b);
bool same_version(const struct version *a, const struct version *b); /* not what a folder holds */

static inline int64_t size_on_disk(int64_t size)
{
    return (size + 4095) / 4096 * 4096;
}
