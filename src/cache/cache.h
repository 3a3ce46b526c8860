/*
 * --cache. CACHE/workspaces/HASH-OF-WORKSPACE holds:
 *
 *   folders/NAME   one cache; NAME is its path in the jail's home folder, with %2F for a slash
 *   seeded/HASH    as old as the copy that --seed made of one file
 *   size           at most how much they hold, and when that was last counted
 *
 * A jail gets only the inside of a cache, so it can't turn the path to one into a link.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/folder_size.h"
#include "base/workspace_folder.h"

struct cache {
    const char *workspace, *path; /* the second is from the home folder */
    int64_t bytes;
    bool is_exact; /* not if it holds a closed folder */
};
typedef LIST(struct cache) caches;

const char *caches_folder(void);
const char *cache_folders_of(const char *workspace);
const char *cache_source(const char *folders, const char *path_from_home);
bool cache_is_empty(const char *source);

/* Before a jail starts: makes the sources, and empties the largest while all are over the limit.
 * Returns a descriptor, which marks them as in use while it is open. */
int caches_open(const char *workspace, const strings *sources, int64_t limit,
                struct folder_size *size, strings *notices, struct error *error);
void caches_close(const char *workspace, int64_t limit, struct folder_size *size);

caches caches_of(const char *workspace);
int cache_empty(const struct cache *cache, struct error *error);

struct seed {
    const char *from;           /* the caller's file or folder, with no link in its path */
    const char *cache, *inside; /* a source, and the path in it */
    strings hidden;             /* paths and globs that are not copied */
};

int cache_seed(const struct seed *seed); /* those that are missing or have changed; leaves errno */
