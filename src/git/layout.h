/* Where git keeps a repository. A command could have written what these read, so check a result
 * with trust/trust.h before granting it. */
#pragma once

#include <stdbool.h>

/* The nearest of an absolute path and its parents that holds a .git, or NULL. */
const char *git_top_above(const char *path);
/* The path that a one-line file such as .git or commondir names after `prefix`, or NULL. */
const char *git_pointer(const char *file, const char *prefix);
/* The work tree that a git folder's core.worktree names, or NULL. A confined helper reads it. */
const char *git_work_tree_of(const char *git_folder);
bool git_is_repository(const char *folder);
