/*
 * A stage on disk. STATE/stages/HASH-OF-WORKSPACE/NAME holds:
 *
 *   stage.json          its version and workspace, and what apply must hold back
 *   upper, work         overlayfs's folders
 *   bases.json          what the host held when each path was first written
 *   began               while a run's writes have no bases yet
 *   loosened            modes to put back
 *   applying, swapping  the journal of an apply: see swap.h
 *   reviewed            the ID that an apply was tied to, until the next run
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"

enum { STORE_VERSION = 1 };
enum side { STAGED, HOST };

struct stage {
    const char *name, *workspace, *folder;
    /* All from the workspace. */
    strings protected; /* globs, at any depth */
    strings host_runs; /* paths */
    strings hidden;    /* globs */
    bool confirm_changes;
    int lock;     /* the folder, under flock */
    int roots[2]; /* by side */
};

const char *stages_folder(void);
const char *scratch_folder(void);
const char *new_scratch_folder(void); /* only its path */
const char *stage_folder(const char *workspace, const char *name);
/* Returns the locked folder, or -1 with errno: EWOULDBLOCK once patience runs out. */
int lock_folder(const char *path, bool create, int64_t patience_ms);
int fail_to_lock(const char *name, struct error *error);

/* These return -1 and leave errno. A file is replaced whole or not at all. */
int store_write(int folder, const char *name, const char *text, bool durably);
int store_read(int folder, const char *name, json **value);

/* Paths are bytes, which JSON can't hold, so they are stored in hex. */
strings paths_from_json(json *array);
json *paths_as_json(const strings *paths);

int read_description(int folder, struct stage *stage, struct error *error);
int write_description(int folder, const struct stage *stage);
int open_roots(struct stage *stage, struct error *error);
void close_roots(struct stage *stage);

/* Paths are relative to a side's root, which is ".", and are followed through no link. */
int open_parent(const struct stage *stage, enum side side, const char *path);
int status_of(const struct stage *stage, enum side side, const char *path, struct stat *status);
int set_mode(const struct stage *stage, enum side side, const char *path, mode_t mode);
/* Gives the owner access until restore_modes, which a later process calls if this one dies. */
int loosen(const struct stage *stage, enum side side, const char *path, mode_t mode);
void loosen_parents(const struct stage *stage, enum side side, const char *path);
int restore_modes(const struct stage *stage);
/* Waits until these files or folders are on disk. */
int flush_paths(const struct stage *stage, enum side side, const strings *paths);
