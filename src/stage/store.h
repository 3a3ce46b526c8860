/*
 * A stage on disk. STATE/stages/HASH-OF-WORKSPACE/NAME holds:
 *
 *   stage.json          its version and workspace, and what apply must hold back
 *   upper, work         overlayfs's folders
 *   bases.json          what the host held when each path was first written
 *   began               while a run's writes have no bases yet
 *   loosened            modes to put back
 *   applying, swapping  the journal of an apply: see changes/swap.h
 *   reviewed            the ID that an apply was tied to, until the next run
 */
#pragma once

#include "changes/journal.h"
#include "changes/judge.h"
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum { STORE_VERSION = 1 };

struct stage {
    const char *name;
    struct sides sides;
    struct guarded guarded;
    strings hidden; /* globs, from the workspace */
    bool confirm_changes;
};

const char *stages_folder(void);
const char *scratch_folder(void);
const char *new_scratch_folder(void); /* only its path */
const char *stage_folder(const char *workspace, const char *name);
/* Returns the locked folder, or -1 with errno: EWOULDBLOCK once patience runs out. */
int lock_folder(const char *path, bool create, int64_t patience_ms);
int fail_to_lock(const char *name, struct error *error);

int read_description(int folder, struct stage *stage, struct error *error);
int write_description(int folder, const struct stage *stage);
int open_roots(struct stage *stage, struct error *error);
void close_roots(struct stage *stage);
