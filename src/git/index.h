/* Git's index: which paths it tracks, and whether it has changed or was only refreshed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum { GIT_MOST_INDEX_BYTES = 256 << 20 };
enum { GIT_LINK_MODE = 0160000 }; /* of a submodule, or of any nested repository that was added */

struct git_entry {
    const char *path;
    uint32_t mode;
};
typedef LIST(struct git_entry) git_entries;

/*
 * Appends what the index says of each path, without its cache of file times and inode numbers.
 * Returns false if the bytes are not an index that it knows.
 */
bool git_index_meaning(const char *bytes, size_t size, struct buffer *meaning);
/* Appends its entries, whose paths may point into `bytes`. Returns false in the same way. */
bool git_index_list(const char *bytes, size_t size, git_entries *entries);

/* The entries of the index of the work tree at `top`, and of the shared ones of a split index. They
 * are sorted by path. */
git_entries git_tracked_in(const char *top);

/* The indexes that have been read so far. */
struct tracked_files {
    LIST(struct tracked_tree) trees;
    size_t entry_count; /* of them all */
};

/* Whether any repository above an absolute path tracks it or, with `below`, a path in it. Once 5
 * million entries have been read, it reads no further index. */
bool git_tracks_path(struct tracked_files *known, const char *path, bool below);
/* Whether the nearest repository's index has several versions of it, as in a conflict. */
bool git_is_unmerged(struct tracked_files *known, const char *path);
