/* What a path holds, on either side. Failures return -1 or NULL, and leave errno. */
#pragma once

#include "changes/change.h"

int open_content(const struct sides *sides, enum side side, const char *path, mode_t mode);
const char *link_text(const struct sides *sides, enum side side, const char *path);
/* One side of a change: a file, and a link's text. */
int open_version(const struct sides *sides, enum side side, const struct change *change);
const char *version_link(const struct sides *sides, enum side side, const struct change *change);

int copy_content(int from, int to);                /* as a reflink if possible; holes stay holes */
int copy_with_holes(int from, int to, off_t size); /* no more than that, though the file may grow */
const char *content_hash(int fd);
/* "/" and a hash of its entries if it is git's index, which every `git status` may rewrite. */
const char *index_meaning(int fd, const char *path, mode_t mode);

bool is_open_for_writing(int fd);
/*
 * A digest of a file or a whole folder of the host, without its own name. Empty if it is absent.
 * With `closed`, it fails if a process has part of it open for writing.
 */
const char *tree_digest(const struct sides *sides, const char *path, bool closed);
