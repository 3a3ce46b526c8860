/* Changes in git's patch format. */
#pragma once

#include "base/buffer.h"
#include "changes/change.h"

/* The workspace's path from the top of its repository, which is where git apply counts from. */
const char *patch_prefix(const struct sides *sides);
/* Appends one change as a git patch, with comments for all that git can't or must not apply. */
int append_patch(const struct sides *sides, const struct change *change, const char *prefix,
                 struct buffer *patch, struct error *error);
void append_hunks(struct buffer *patch, const struct buffer *before, const struct buffer *after);
