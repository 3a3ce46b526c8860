/* What the files of this folder share. */
#pragma once

#include "stage/stage.h"

enum scan_purpose {
    SCAN_RECORD,  /* only notes the bases of newly written paths */
    SCAN_COMPARE, /* also finds the changes */
    SCAN_PRUNE,   /* also drops from the stage whatever is no change */
};
int scan_stage(const struct stage *stage, enum scan_purpose purpose, changes *found,
               struct error *error);

/* bases.json maps a kind of note and a path to text. */
enum note { NOTE_BASE = 'b', NOTE_COVERED_SINCE = 'c', NOTE_APPLYING = 'a' };
const char *note_key(enum note note, const char *path);
int load_notes(const struct stage *stage, json **notes);

/* Stands for type, permissions and content. NULL, with errno, if they can't be read. */
const char *fingerprint(const struct stage *stage, enum side side, const char *path, mode_t mode);
int open_content(const struct stage *stage, enum side side, const char *path, mode_t mode);
const char *link_text(const struct stage *stage, enum side side, const char *path);

bool is_protected(const struct stage *stage, const struct change *change);
void append_hunks(struct buffer *patch, const struct buffer *before, const struct buffer *after);
