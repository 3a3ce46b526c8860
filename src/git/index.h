/* Tells a change to git's index from a mere refresh, which even `git status` makes. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/*
 * Appends what the index says of each path, without its cache of file times and inode numbers.
 * Returns false if the bytes are not an index that it knows.
 */
bool git_index_entries(const char *bytes, size_t size, struct buffer *entries);
