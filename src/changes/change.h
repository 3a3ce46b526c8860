/* One path's change, as a stage's apply, an undo and a patch all take it. */
#pragma once

#include "changes/sides.h"

enum { APPLIED_MODE_BITS = 01777 }; /* no set-id bit */

struct change {
    const char *path; /* within the workspace, which itself is "." */
    mode_t modes[2];  /* by side; 0 where absent */
    /* By side: the file in the STAGED root with that content or link text. NULL for a stage. */
    const char *objects[2];
    const char *prints[2]; /* by side, for a stage: see stage/fingerprint.c */
    bool conflict;         /* the host changed it too */
    bool protected;
    bool hidden;        /* a run could not read the host's version, so no review may show it */
    bool special;       /* a pipe, socket or device, which is never applied */
    bool held;          /* apply leaves it in the stage */
    const char *remark; /* why a patch leaves it out, if not for those reasons */
};
typedef LIST(struct change) changes;

static inline bool makes_folder(const struct change *change)
{
    return S_ISDIR(change->modes[STAGED]) && !S_ISDIR(change->modes[HOST]);
}

static inline bool removes_folder(const struct change *change)
{
    return S_ISDIR(change->modes[HOST]) && !S_ISDIR(change->modes[STAGED]);
}

const char *change_kind(const struct change *change);
const char *change_type(const struct change *change);
/* Such as "mode 0644 -> 0666", or NULL if the mode stays or is the usual one for a new path. */
const char *change_mode(const struct change *change);
const char *change_why_held(const struct change *change);
