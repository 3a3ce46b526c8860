/*
 * Reads a repository's objects without starting git, which would obey its configuration. A command
 * may have written any of the files, so each object is checked against its ID. IDs are in hex.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum git_type { GIT_NONE, GIT_COMMIT, GIT_TREE, GIT_BLOB, GIT_TAG };

struct git_objects;

struct git_objects *git_objects_open(const char *folder);
void git_objects_close(struct git_objects *objects);
/* GIT_NONE if it is missing, damaged or over 16M, or once 2G have been read in all. */
enum git_type git_read(struct git_objects *objects, const char *id, struct buffer *content);
const char *git_id_of(enum git_type type, const struct buffer *content, size_t digits);

struct git_commit {
    const char *tree; /* NULL for a tag, whose one parent is what it names */
    strings parents;
};

bool git_read_commit(struct git_objects *objects, const char *id, struct git_commit *commit);

struct git_tree_entry {
    const char *name, *id;
    uint32_t mode;
};
typedef LIST(struct git_tree_entry) git_tree;

bool git_read_tree(struct git_objects *objects, const char *id, git_tree *tree);
/* Finds a path below a tree. Its mode is 0 if it is absent. Returns false if that is unknown. */
bool git_find(struct git_objects *objects, const char *tree, const char *path,
              struct git_tree_entry *found);
