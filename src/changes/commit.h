/* Writes changes to the workspace, for a stage or an undo: all of them, or none. */
#pragma once

#include "changes/change.h"

struct commit {
    const struct sides *sides;
    const changes *chosen;
    mode_t mode_bits; /* that are passed on */
    /* Once the new versions are written beside the old: fails if `chosen` is out of date. */
    int (*recheck)(const struct commit *commit, struct error *error);
    const void *context;
    void (*tidy)(const void *context); /* see swaps_recover */
    /* For errors. */
    const char *verb, *done, *source, *conflict_hint, *stuck_hint;
    const char *rival; /* who else changes files */
};

int commit_changes(const struct commit *commit, struct error *error);
int refuse_conflict(const struct commit *commit, const char *path, size_t count,
                    struct error *error);
int fail_to_commit(const struct commit *commit, const char *path,
                   struct error *error); /* by errno */
