/*
 * The two sides of a list of changes: the host's workspace, and a stage's layer or an undo store's
 * objects. Neither is trusted to be readable or free of links. Calls without an error argument
 * return -1 and leave errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"

/* In a path of the host's side, this first name stands for `repository`. No file can have it. */
#define OUTSIDE_REPOSITORY ".."

enum side { STAGED, HOST };

struct sides {
    const char *workspace;
    const char *folder;  /* of the stage or the store, which also holds the journals */
    int lock;            /* that folder, under flock */
    int roots[2];        /* by side */
    bool staged_by_hash; /* the STAGED root holds objects, and not a tree like the workspace */
    /* The git folder of a linked worktree or a submodule, if that lies outside. Else NULL. */
    const char *repository;
    int repository_root;
};

/*
 * Threat: a file or a name that a command made exploits the code that reads it. From here on this
 * process can start no program, make no socket, and write only to `folder` and, if asked, the
 * host's side. `also` is one more folder to write to, or NULL.
 */
int sides_confine(const struct sides *sides, bool writes_host, const char *also,
                  struct error *error);

/* Paths are relative to a side's root, which is ".", and are followed through no link. */
bool is_under(const char *path, const char *folder); /* or the folder itself, which may be "." */
bool is_under_any(const char *path, const strings *folders);
const char *child_path(const char *folder, const char *name);
const char *host_path(const struct sides *sides, const char *path); /* absolute */
/* The reverse of host_path. NULL if the path lies elsewhere. */
const char *path_on_host_side(const struct sides *sides, const char *absolute);
const char *shown_path(const struct sides *sides, const char *path); /* absolute only if outside */

int open_path(const struct sides *sides, enum side side, const char *path, int flags);
int open_parent(const struct sides *sides, enum side side, const char *path);
int status_of(const struct sides *sides, enum side side, const char *path, struct stat *status);
/* For a name in one of the host's open folders. Allocates nothing. */
int stat_child(const struct sides *sides, int folder, const char *name, struct stat *status);
int set_mode(const struct sides *sides, enum side side, const char *path, mode_t mode);
/* Gives the owner access until restore_modes, which a later process calls if this one dies. */
int loosen(const struct sides *sides, enum side side, const char *path, mode_t mode);
void loosen_parents(const struct sides *sides, enum side side, const char *path);
int restore_modes(const struct sides *sides);
/* Waits until these files or folders are on disk. */
int flush_paths(const struct sides *sides, enum side side, const strings *paths);
