/*
 * Replaces files and folders of the workspace without ever losing a version of one.
 *
 * The new version is first written whole, as a draft beside its place. One rename then swaps the
 * two, which leaves the old version under the draft's name. There it can be checked for a late edit
 * and swapped back, and it is removed only when all swaps have succeeded.
 *
 * Two files in the stage let a later process tidy up after a kill. `applying` lists the drafts.
 * `swapping` exists while a draft's name may hold the only copy of something, and has the digests
 * that tell.
 */
#pragma once

#include "changes/sides.h"

#define DRAFT_PREFIX ".tsjail-apply-"

struct swap {
    const char *path, *draft;
    const char *digests[2]; /* by side: of the new version and the old; empty if there is none */
    bool done;              /* after a failure, it could not be undone */
};

typedef LIST(struct swap) swaps;

/* Names the drafts, which the caller then writes. These two return -1 and leave errno. */
int swaps_begin(const struct sides *sides, swaps *list);
/* Notes what each place holds now. ETXTBSY means that a process has `*failed` open for writing. */
int swaps_measure(const struct sides *sides, swaps *list, const char **failed);
/* All or none. ESTALE means that the host has changed `*failed` since it was measured. */
int swaps_commit(const struct sides *sides, swaps *list, const char **failed);
/* Ends a commit, also a killed one: removes its drafts and old versions, and calls `tidy` if that
 * is not NULL. */
int swaps_recover(const struct sides *sides, void (*tidy)(const void *), const void *context,
                  struct error *error);
