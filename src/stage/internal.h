/* What the files of this folder share. */
#pragma once

#include "changes/content.h"
#include "stage/stage.h"

/* Every scan notes the bases of newly written paths, and drops stale copies of unchanged ones. */
enum scan_purpose {
    SCAN_REFRESH, /* finds only the conflicts, and the stale copies that it dropped */
    SCAN_COMPARE, /* finds all changes */
    SCAN_PRUNE,   /* also drops from the stage whatever is no change */
};
int scan_stage(const struct stage *stage, enum scan_purpose purpose, changes *found,
               struct error *error);
void prune_stage(const void *stage);
int recover_stage(const struct stage *stage, struct error *error); /* from a killed apply */

/* bases.json maps a kind of note and a path to text. */
enum note {
    NOTE_BASE = 'b',
    NOTE_COVERED_SINCE = 'c',
    NOTE_FIRST_BASE = 'f', /* what the base was until the host came to hold the staged version */
    NOTE_HOST_STAMP = 's', /* of the host's file, when it last held the base */
    NOTE_APPLYING = 'a',   /* left by an interrupted apply of version 1 */
};
const char *note_key(enum note note, const char *path);

/* A digest of a path's type, permissions and content. NULL, with errno, if they can't be read. */
const char *fingerprint(const struct stage *stage, enum side side, const char *path, mode_t mode);
const char *
fingerprint_meaning(const char *print); /* the same for versions that differ only in a cache */
bool same_fingerprint(const char *a, const char *b);
